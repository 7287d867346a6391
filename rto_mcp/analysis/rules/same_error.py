import re
from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.rule import Advice, Attempt, Facts, Finding, PatternType, Severity, code, rule

CALLS = 4
_ADVICE = Advice("When {subject} gives the same error twice, find its cause or tell the user.", "a call")


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "failure", advice=_ADVICE)
def same_error(facts: Facts) -> Iterator[Finding]:
    """Variations of a call all meet the same error.

    Four calls in a row of one tool differ in their arguments and end in exactly the same error, so the
    arguments are not the cause.

    Wrong when the agent is working through a list, and each item fails with a message that does not name it.
    """
    last = facts.attempts.latest
    if not last or not last.failed or last.is_lint:
        return
    run = list(takewhile(lambda each: _is_like(each, last), reversed(facts.attempts.recent)))[::-1]
    if len({each.step.turn for each in run}) < CALLS or len({each.key for each in run}) < 2 or len(last.outcome) < 15:
        return
    is_one_command = last.action.kind == "run" and len({each.program for each in run}) == 1
    if not is_one_command and re.search(r"(?i)not found|does not exist|404", last.outcome[:300]):
        return  # a list of things was looked up
    yield Finding(
        f"{len(run)} variations of {code(last.program)} in a row met the same error.",
        "Changing the arguments does not help. Deal with the cause that the error names, or report it.",
        quotes=[(run[0].step, run[0].action.label), (last.step, last.action.label), (last.step, last.headline)],
        blamed=[each.step for each in run[1:]],
        subject=last.program,
        wasted=[each.step for each in run[1:]],
        confidence=0.8,
    )


def _is_like(attempt: Attempt, last: Attempt) -> bool:
    is_bare_try = attempt.failed and not attempt.pauses and not attempt.action.edits
    is_same_tool = attempt.action.call.name == last.action.call.name
    return is_bare_try and is_same_tool and attempt.ended_like(last)
