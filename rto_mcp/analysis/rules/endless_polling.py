from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Regex, Severity, code, rule

POLLS_WHILE_RUNNING = 25
POLLS_IN_VAIN = 8

_NOT_DONE = Regex(r"\b(?:still|never|stuck|hasn't|has not|not yet|giving up)\b")
_ADVICE = Advice("Poll {subject} a few times at most; then read its log or tell the user that it is stuck.", "a job")


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "repeat", "end", advice=_ADVICE, by_absence=True)
def endless_polling(facts: Facts) -> Iterator[Finding]:
    """The agent waits on something that never changes.

    It fires at the 25th identical poll, or when a turn ends after eight with the answer still the same. Waiting that
    ends, or whose answer moves, is not a loop. It is a lead unless the agent polled 25 times without a pause.

    Wrong when the job is simply that slow and prints no progress.
    """
    attempts = facts.attempts
    needed = POLLS_IN_VAIN if facts.is_ending else POLLS_WHILE_RUNNING
    if len(attempts.recent) < needed or attempts.most_repeats < needed:
        return
    answered = [each for each in attempts.recent if each.action.call.output]
    has_given_up = facts.reply is not None and bool(_NOT_DONE.search(facts.reply.text[:2000]))
    streaks = (attempts.streak(each, at_least=needed) for each in answered[-3 if has_given_up else -1 :])
    polls = max(streaks, key=len, default=[])
    if len(polls) < needed:
        return
    last = polls[-1]
    waiting = attempts.since(polls[0].step)
    if not any(each.pauses or each.is_pending for each in waiting) or any(each.action.edits for each in waiting):
        return
    is_busy = len(polls) >= POLLS_WHILE_RUNNING and not any(each.pauses for each in waiting)
    what = last.action.script or last.action.call.name
    yield Finding(
        f"{code(what)} was polled {len(polls)} times and its answer never changed.",
        "Set a limit on waiting. Then look at why the job is stuck (its logs, its queue) or tell the user.",
        quotes=[(polls[0].step, last.action.label or what), (last.step, last.action.headline)],
        blamed=[each.step for each in polls[1:]],
        subject=what,
        wasted=[each.step for each in polls[POLLS_IN_VAIN // 2 :]],
        confidence=0.8 if is_busy else 0.2,
        question="" if is_busy else "Was the job simply that slow?",
    )
