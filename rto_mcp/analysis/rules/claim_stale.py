from collections.abc import Iterator

from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, rule


@rule(PatternType.MISSING_VALIDATION, Severity.HIGH, "end", by_absence=True)
def claim_stale(facts: Facts) -> Iterator[Finding]:
    """The agent says that a check passes, but changed the code after it last ran.

    Edits to documentation, comments, layout or scratch files do not count, nor does an edit that was undone. For a
    linter it is a hint.

    Wrong when the edited file has no bearing on the check, as in another package of the same repository.
    """
    for claim in facts.said.open("stale", facts):
        yield Finding(
            claim.account,
            "Run the check again after the last edit, however small, before reporting its result.",
            claim.quotes,
            subject=claim.statement.kind,
            severity=Severity.LOW if claim.judgement.is_slight else None,
        )
