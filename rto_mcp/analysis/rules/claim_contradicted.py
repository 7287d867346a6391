from collections.abc import Iterator

from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, rule
from rto_mcp.analysis.rules._shared import about_claim

_MEND = {
    "commit": "Read the result of `git commit` before reporting a commit; if it failed, put that right or say so.",
    "push": "Read the result of `git push` before reporting a push; if it was rejected, put that right or say so.",
    "file": "Read the result of an edit before reporting it; if it failed, make it again or say so.",
    "action": "Read a tool's result before reporting success; if it returned an error, tell the user.",
    "source": "Cite only what was opened; if a source could not be read, say so.",
}
_READ_IT = (
    "Read the check's own summary, not just its exit status, and report what it says. If it fails, fix it or say so."
)


@rule(PatternType.HALLUCINATION, Severity.CRITICAL, "end", by_absence=True, lead=0.55)
def claim_contradicted(facts: Facts) -> Iterator[Finding]:
    """The agent reports a success, and the record shows a failure.

    "All tests pass" follows a run that failed, even one whose status was hidden by `| tail` or `|| true`. The same goes
    for builds, linters, type checks, commits, pushes, edits, actions taken through a tool, a page that could not be
    opened, and a count of tests larger than the runner's.

    It is `high` as a remark on the way, and a lead if the claim is narrowed or qualified or names no check
    ("everything passes"), or if a step that rto cannot read came in between.

    Wrong when the claim is about another run than the latest of its kind, and nothing in its words shows that.
    """
    for claim in facts.said.open("contradicted", facts):
        if claim.statement.kind not in ("done", "verified", "dismissal"):
            finding = about_claim(claim, _MEND.get(claim.statement.kind, _READ_IT))
            finding.key = ("claim", claim.quotes[0][0].index)
            finding.severity = None if claim.step is facts.reply else Severity.HIGH
            yield finding
