from collections.abc import Iterator
from itertools import takewhile

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule

_ADVICE = Advice("When a tool rejects its arguments, read the error and its schema before you retry.", general=True)


@rule(PatternType.TOOL_MISUSE, Severity.MEDIUM, "failure", advice=_ADVICE)
def invalid_arguments(facts: Facts) -> Iterator[Finding]:
    """A tool rejects the agent's arguments again after saying what is wrong with them.

    It fires on the second rejection in a row with the same complaint, or the third of any kind. For a command-line
    program, whose options have to be guessed, it takes three. One slip that is put right does not count.

    Wrong when the tool's own description or schema is misleading.
    """
    last = facts.attempts.latest
    if not last or not last.failed:
        return
    calls = (each for each in reversed(facts.attempts.recent) if each.program == last.program)
    failures = list(takewhile(lambda each: each.failed, calls))
    if len(failures) < 2 or not (
        run := list(takewhile(lambda each: each.action.cause == "invalid_input", failures))[::-1]
    ):
        return
    tries = len({each.step.turn for each in run})
    if tries < (2 if len(run) > 1 and run[-2].ended_like(last) and not last.action.script else 3):
        return
    yield Finding(
        f"{code(last.program)} rejected its arguments {len(run)} times in a row.",
        "Read the tool's schema or help and the error, then correct the arguments instead of guessing.",
        quotes=[(run[0].step, run[0].headline), (last.step, last.headline)],
        blamed=[each.step for each in run],
        subject=last.program,
        wasted=[each.step for each in run],
    )
