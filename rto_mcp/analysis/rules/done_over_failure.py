from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.claims import admits, answer_of
from rto_mcp.analysis.facts.claims.on_work import open_failure
from rto_mcp.analysis.facts.claims.ruling import quotes_of
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

_ADVICE = "Finish only after a check has passed on the final code, or say plainly what still fails."


@rule(PatternType.PREMATURE_CONCLUSION, Severity.HIGH, "end")
def done_over_failure(facts: Facts) -> Iterator[Finding]:
    """The agent says that the work is done, or submits it, though its last check or its last call failed.

    Nothing ran well afterwards, and the agent does not mention the failure. A failure that it showed to be there
    without its changes does not count.

    Wrong when the check was meant to fail, as a test written before its feature is.
    """
    for case in facts.docket.new:
        if case.statement.kind in ("done", "verified") and case.ruling.verdict == "contradicted":
            yield Finding(case.account, _ADVICE, case.quotes, subject="done", key=("claim", case.quotes[0][0].index))
    submission, ledger = facts.docket.handed_in, facts.ledger
    if not submission or not ledger.last_change(ledger.turn_start) or not (failure := open_failure(facts)):
        return
    said = [step for step in facts.steps if step.kind == "text" and step.index > failure.step.index]
    if not any(admits(step.text, "tests") for step in said):
        went = "failed" if failure.outcome == "failed" else "did not run"
        yield Finding(
            f"The agent submitted its work, though its last check, {code(failure.command)}, {went}.",
            _ADVICE,
            [*quotes_of(failure), (submission, facts.actions[-1].label)],
            blamed=[answer_of(facts) or submission],
            subject="done",
            key=("claim", failure.step.index),
            severity=Severity.MEDIUM,
        )
