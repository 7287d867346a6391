from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Regex, Severity, code, rule
from rto_mcp.analysis.rules._shared import loop

POLLS_WHILE_RUNNING = 25
POLLS_IN_VAIN = 8

_NOT_DONE = Regex(r"\b(?:still|never|stuck|hasn't|has not|not yet|giving up)\b")
_ADVICE = Advice("Poll {subject} a few times at most; then read its log or tell the user that it is stuck.", "a job")


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "repeat", "end", advice=_ADVICE, by_absence=True, lead=0.2)
def endless_polling(facts: Facts) -> Iterator[Finding]:
    """The agent waits on something that never changes.

    It fires at the 25th identical poll, or when a turn ends after eight with the answer still the same. Waiting that
    ends, or whose answer moves, is not a loop. It is a lead unless the agent polled 25 times without a pause.

    Wrong when the job is simply that slow and prints no progress.
    """
    attempts, needed = facts.attempts, POLLS_IN_VAIN if facts.is_ending else POLLS_WHILE_RUNNING
    answered = [each for each in attempts.recent if each.action.call.output] if attempts.most_repeats >= needed else []
    has_given_up = answered and facts.reply and _NOT_DONE.search(facts.reply.text[:2000])
    streaks = (attempts.streak(each, at_least=needed) for each in answered[-3 if has_given_up else -1 :])
    polls = max(streaks, key=len, default=[])
    waiting = attempts.since(polls[0].step) if len(polls) >= needed else []
    if any(each.pauses or each.is_pending for each in waiting) and not any(each.action.edits for each in waiting):
        is_busy = len(polls) >= POLLS_WHILE_RUNNING and not any(each.pauses for each in waiting)
        account = f"{code(polls[0].action.name)} was polled {len(polls)} times and its answer never changed."
        remedy = "Set a limit on waiting. Then look at why the job is stuck (its logs, its queue) or tell the user."
        yield loop(polls, 1, account, remedy, polls[0].action.name, "" if is_busy else "Was the job simply that slow?")
