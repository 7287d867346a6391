from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, Try, code, rule

ROUNDS = 3
LONGEST = 5
_ADVICE = Advice("When a round of calls gives the same results twice, stop and try something else.", general=True)


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "repeat", advice=_ADVICE, by_absence=True)
def call_cycle(facts: Facts) -> Iterator[Finding]:
    """A short sequence of calls goes round three times with the same results.

    A cycle has two to five calls, such as install, build, install, build. One that sleeps or reports a job as
    still running is waiting, and is left to `endless-polling`. If none of the calls fails, three
    rounds are a lead.

    Wrong when the calls have an effect that their results do not show.
    """
    if facts.attempts.repeats < ROUNDS:
        return
    recent = list(facts.attempts.recent)
    for period in range(2, min(LONGEST, len(recent) // ROUNDS) + 1):
        span, cycle = recent[-period * ROUNDS :], recent[-period:]
        pairs = list(zip(span, span[period:], strict=False))
        if len({each.key for each in cycle}) < 2 or any(one.key != other.key for one, other in pairs):
            continue
        if not all(one.ended_like(other) for one, other in pairs) or _is_waiting(cycle):
            continue
        is_stuck = any(each.failed for each in cycle) or facts.attempts.repeats > ROUNDS
        names = [each.action.script or each.action.call.name for each in cycle]
        yield Finding(
            f"{', then '.join(code(name, 40) for name in names)} went round {ROUNDS} times or more with the same "
            "results.",
            "Break the cycle: write down what these calls have shown, and try something that they have not.",
            quotes=[
                *((each.step, each.action.label) for each in cycle[:3]),
                (cycle[-1].step, cycle[-1].action.headline),
            ],
            blamed=[each.step for each in span[period:]],
            subject=names[0],
            wasted=[each.step for each in span[period:]],
            confidence=0.9 if is_stuck else 0.15,
            question="" if is_stuck else "Did the calls have an effect that their results do not show?",
        )
        return


def _is_waiting(cycle: list[Try]) -> bool:
    is_pending = any(each.is_pending for each in cycle) and not any(each.failed for each in cycle)
    return is_pending or any(each.pauses for each in cycle)
