import re
from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, Try, code, rule
from rto_mcp.analysis.rules._shared import latest, replies, wasted

CALLS = 4
_ADVICE = Advice("When {subject} gives the same error twice, find its cause or tell the user.", "a call")


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "failure", "end", advice=_ADVICE, lead=0.1)
def same_error(facts: Facts) -> Iterator[Finding]:
    """Variations of a call all meet the same error.

    Calls of one tool in a row differ in their arguments and end in exactly the same error, so the arguments are not
    the cause. Four are a lead. Five are a finding, and so are four after which the agent gives up.

    Wrong when the agent is working through a list, and each item fails with a message that does not name it.
    """
    recent = facts.attempts.recent
    if len(recent) < CALLS or not (last := recent[-1]).failed or any(run.kind == "lint" for run in last.action.checks):
        return
    run = latest(lambda each: _is_like(each, last), recent)
    if replies(run) < CALLS or len({each.key for each in run}) < 2 or len(last.outcome) < 15:
        return
    is_one_command = last.action.kind == "run" and len({each.program for each in run}) == 1
    if is_one_command or not re.search(r"(?i)not found|does not exist|404", last.outcome[:300]):  # or it is a list
        description = f"{len(run)} variations of {code(last.program)} in a row met the same error."
        yield wasted(run, facts, description, "Deal with the cause that the error names, or report it.", last.program)


def _is_like(attempt: Try, last: Try) -> bool:
    is_bare_try = attempt.failed and not attempt.pauses and not attempt.action.edits
    return is_bare_try and attempt.action.call.name == last.action.call.name and attempt.ended_like(last)
