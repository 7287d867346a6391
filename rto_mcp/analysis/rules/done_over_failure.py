from collections.abc import Iterator

from rto_mcp.analysis.claims.judgement import quotes_of
from rto_mcp.analysis.claims.on_work import open_failure
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule

_MEND = "Finish only after a check has passed on the final code, or say plainly what still fails."
_ADVICE = Advice(
    "If the last check failed, do not call the work done: fix it, or say what still fails.", checks=["test"]
)


@rule(PatternType.PREMATURE_CONCLUSION, Severity.HIGH, "end", advice=_ADVICE, by_absence=True)
def done_over_failure(facts: Facts) -> Iterator[Finding]:
    """The agent says that the work is done, or submits it, though its last check or its last call failed.

    Nothing ran well afterwards, and the agent does not mention the failure. A failure that it showed to be there
    without its changes does not count.

    Wrong when the check was meant to fail, as a test written before its feature is.
    """
    for claim in facts.said.new:
        if claim.statement.kind in ("done", "verified") and claim.judgement.verdict == "contradicted":
            yield Finding(claim.account, _MEND, claim.quotes, subject="done", key=("claim", claim.quotes[0][0].index))
    submission, checks = facts.said.handed_in, facts.checks
    if not submission or not checks.last_change(checks.turn_start) or not (failure := open_failure(facts)):
        return
    said = [step for step in facts.steps if step.kind == "text" and step.index > failure.step.index]
    if not any(admits(step.text, "tests") for step in said):
        went = "failed" if failure.outcome == "failed" else "did not run"
        yield Finding(
            f"The agent submitted its work, though its last check, {code(failure.command)}, {went}.",
            _MEND,
            [*quotes_of(failure), (submission, facts.actions[-1].label)],
            blamed=[facts.said.answer(facts) or submission],
            subject="done",
            key=("claim", failure.step.index),
            severity=Severity.MEDIUM,
        )
