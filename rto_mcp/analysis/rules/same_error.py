from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.attempts import Attempt
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

CALLS = 4


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "tool")
def same_error(facts: Facts) -> Iterator[Finding]:
    """Variations of a call all meet the same error.

    Four calls in a row of one program or tool differ in their arguments and end in exactly the same error, so the
    arguments are not the cause.

    Wrong when the agent is working through a list, and each item fails with a message that does not name it.
    """
    recent = facts.attempts.recent
    if len(recent) < CALLS or (last := recent[-1]).step is not facts.step or not recent[-2].failed or not last.failed:
        return
    run: list[Attempt] = []
    for each in reversed(recent):
        if (
            not each.failed
            or each.pauses
            or each.action.edits
            or _program(each) != _program(last)
            or each.outcome != last.outcome
        ):
            break
        run.insert(0, each)
    if len({each.step.turn for each in run}) < CALLS or len({each.key for each in run}) < 2 or len(last.outcome) < 15:
        return
    yield Finding(
        f"{len(run)} variations of {code(_program(last))} in a row met the same error.",
        "Changing the arguments does not help. Deal with the cause that the error names, or report it.",
        quotes=[(run[0].step, run[0].action.label), (last.step, last.action.label), (last.step, last.headline)],
        blamed=[each.step for each in run[1:]],
        subject=_program(last),
        wasted=[each.step for each in run[1:]],
        confidence=0.8,
    )


def _program(attempt: Attempt) -> str:
    return next((each.name for each in attempt.action.commands if each.name != "cd"), attempt.action.call.name)
