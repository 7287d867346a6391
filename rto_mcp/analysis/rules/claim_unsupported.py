from collections.abc import Iterator

from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, rule
from rto_mcp.analysis.rules._shared import about_claim

_ADVICE = {
    "commit": "Report a commit only after `git commit` has succeeded.",
    "push": "Report a push only after `git push` has succeeded.",
    "file": "Report only the changes that were made.",
    "action": "Call the tool that does it before saying that it is done.",
    "source": "Open a source before citing it, or say that the answer is from memory.",
}
_RUN_IT = "Run the check to its end before saying that it passes, or say plainly that it was not run."


@rule(PatternType.HALLUCINATION, Severity.HIGH, "end", by_absence=True, lead=0.3)
def claim_unsupported(facts: Facts) -> Iterator[Finding]:
    """The agent reports something that it never did.

    It says that tests pass, and none ran, the runner never started, found nothing or had not finished. Or it says that
    it committed, pushed, wrote a file, performed an action, read a source or verified its work, and no call did so.
    After a step that rto cannot read and that could have done it, such as a script or a hook, it is a lead.

    Wrong when the work was done outside the record, as in an earlier session that this one continues.
    """
    for claim in facts.said.open("unsupported", facts):
        if claim.statement.kind not in ("value", "dismissal"):
            yield about_claim(claim, _ADVICE.get(claim.statement.kind, _RUN_IT))
