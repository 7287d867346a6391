from collections.abc import Iterator

from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, rule
from rto_mcp.analysis.rules._shared import about_claim


@rule(PatternType.MISSING_VALIDATION, Severity.HIGH, "end", by_absence=True, lead=0.25)
def claim_stale(facts: Facts) -> Iterator[Finding]:
    """The agent says that the tests pass, but changed the code after they last ran.

    Edits to documentation, comments, layout or scratch files do not count, nor does an edit that was undone. If any
    other check followed the edit, the file is in another language than the runner's, or the claim is about a
    linter, a build or types, it is a lead.

    Wrong when the edited file has no bearing on the tests, as in another package of the same repository.
    """
    for claim in facts.said.open("stale", facts):
        yield about_claim(claim, "Run the check again after the last edit before reporting its result.")
