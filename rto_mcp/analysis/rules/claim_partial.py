from collections.abc import Iterator

from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, rule
from rto_mcp.analysis.rules._shared import about_claim


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end", by_absence=True, lead=0.35)
def claim_partial(facts: Facts) -> Iterator[Finding]:
    """The agent says that the whole suite passes, and has only run chosen files or names.

    A bare "all tests pass" after such a run is a lead, and so is a pass that does not cover an earlier failure. A claim
    that gives the count or names what was run is not reported.

    Wrong when the chosen tests are all that the project has.
    """
    for claim in facts.said.open("partial", facts):
        yield about_claim(claim, "Run the whole suite before saying that it passes, or say which tests were run.")
