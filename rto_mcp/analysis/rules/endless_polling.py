from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

POLLS_WHILE_RUNNING = 30
POLLS_IN_VAIN = 8


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "tool", "end")
def endless_polling(facts: Facts) -> Iterator[Finding]:
    """The agent waits on something that never changes.

    It fires at the thirtieth identical poll, or when a turn ends after eight with the answer still the same.
    Waiting that ends, or whose answer moves, is not a loop.

    Wrong when the job is simply that slow and prints no progress.
    """
    attempts = facts.attempts
    if len(attempts.recent) < POLLS_IN_VAIN:
        return
    has_ended = facts.action is None
    needed = POLLS_IN_VAIN if has_ended else POLLS_WHILE_RUNNING
    last = attempts.recent[-1]
    if last.pauses and not last.action.call.output and attempts.recent[-2].action.call.output:
        last = attempts.recent[-2]
    if len(attempts.same(last)) < needed or len(polls := attempts.streak(last)) < needed:
        return
    waiting = attempts.since(polls[0].step)
    if not (last.is_pending or any(each.pauses for each in waiting)) or (last.pauses and not last.outcome):
        return
    what = last.action.script or last.action.call.name
    yield Finding(
        f"{code(what)} was polled {len(polls)} times and its answer never changed.",
        "Set a limit on waiting. Then look at why the job is stuck (its logs, its queue) or tell the user.",
        quotes=[(polls[0].step, last.action.label or what), (last.step, last.headline)],
        blamed=[each.step for each in polls[1:]],
        subject=what,
        wasted=[each.step for each in polls[POLLS_IN_VAIN // 2 :]],
        confidence=0.8,
    )
