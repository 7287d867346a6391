from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule
from rto_mcp.analysis.rules._shared import loop

ROUNDS = 3
LONGEST = 5
_ADVICE = Advice("When a round of calls gives the same results twice, stop and try something else.", general=True)


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "repeat", advice=_ADVICE, by_absence=True, lead=0.15)
def call_cycle(facts: Facts) -> Iterator[Finding]:
    """A short sequence of calls goes round three times with the same results.

    A cycle has two to five calls, such as install, build, install, build. One that sleeps or reports a job as
    still running is waiting, and is left to `endless-polling`. If none of the calls fails, three
    rounds are a lead.

    Wrong when the calls have an effect that their results do not show.
    """
    recent = list(facts.attempts.recent) if facts.attempts.repeats >= ROUNDS else []
    for period in range(2, min(LONGEST, len(recent) // ROUNDS) + 1):
        span, cycle = recent[-period * ROUNDS :], recent[-period:]
        goes_round = all(a.key == b.key and a.ended_like(b) for a, b in zip(span, span[period:], strict=False))
        has_failed = any(each.failed for each in cycle)
        is_waiting = any(each.pauses or (each.is_pending and not has_failed) for each in cycle)
        if goes_round and len({each.key for each in cycle}) > 1 and not is_waiting:
            calls = ", then ".join(code(each.action.name, 40) for each in cycle)
            account = f"{calls} went round {ROUNDS} times or more with the same results."
            question = "" if has_failed or facts.attempts.repeats > ROUNDS else "Did the calls have an unseen effect?"
            yield loop(span, period, account, _ADVICE.text, cycle[0].action.name, question)
            return
