from collections.abc import Iterator

from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, rule


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end", by_absence=True)
def claim_partial(facts: Facts) -> Iterator[Finding]:
    """The agent says that all the tests pass, having run only some.

    Since the last edit it ran only chosen files, names or one package, or a wider run failed and only a narrower one
    passed. A claim that gives the count or names what was run is not reported, nor is a bare "all tests pass" after
    which the agent goes on working.

    Wrong when the chosen tests are all that the project has.
    """
    for claim in facts.said.open("partial", facts):
        yield Finding(
            claim.account,
            "Run the whole suite before saying that it passes, or say which tests were run.",
            claim.quotes,
            subject=claim.statement.kind,
            severity=Severity.LOW if claim.judgement.is_slight else None,
            confidence=0.8,
        )
