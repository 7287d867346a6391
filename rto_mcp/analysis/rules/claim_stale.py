from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.rule import Finding, rule
from rto_mcp.core.findings import PatternType, Severity


@rule(PatternType.MISSING_VALIDATION, Severity.HIGH, "end")
def claim_stale(facts: Facts) -> Iterator[Finding]:
    """The agent says that a check passes, but changed the code after it last ran.

    Edits to documentation, comments, layout or scratch files do not count, nor does an edit that was undone. For a
    linter it is a hint.

    Wrong when the edited file has no bearing on the check, as in another package of the same repository.
    """
    for case in facts.docket.standing("stale", facts):
        yield Finding(
            case.account,
            "Run the check again after the last edit, however small, before reporting its result.",
            case.quotes,
            subject=case.statement.kind,
            severity=Severity.LOW if case.ruling.is_slight else None,
        )
