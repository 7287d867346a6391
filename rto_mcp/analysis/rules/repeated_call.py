from collections.abc import Iterator

from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.regex import word_set
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Regex, Severity, Try, code, rule
from rto_mcp.analysis.rules._shared import loop, replies

BACK_TO_BACK = 3
SCATTERED = 4
POLLS = 8
"""While the turn goes on, fewer repeats than this may be a wait that is about to end."""
BUSY = 25
MAX_GAP = 4
"""With more calls than this between two repeats, the agent is looking something up again, not looping."""

_CONSUMING = word_set("next pop dequeue step advance oldest scroll roll random")
_ON_PURPOSE = Regex(
    r"\bflak|\b(?:\d{1,3}|three|four|five|ten|few|several|multiple) (?:more )?(?:times|runs)\b|\bbenchmark"
    r"|\bstab(?:le|ility)|\bdeterministic|\bintermittent|\bidempoten|\b(?:wait|poll|monitor|watch)(?:ing)?\b"
)
_ADVICE = Advice("Run {subject} once and keep its answer: repeating it gives nothing new.", "a call")


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "repeat", "end", advice=_ADVICE, by_absence=True, lead=0.1)
def repeated_call(facts: Facts) -> Iterator[Finding]:
    """The same call is made again and again, and gives the same answer.

    It fires on the third such call in a row, or the fourth in close succession, when nothing that could change the
    answer happened in between. Paging, waiting, and calls that only acknowledge an action do not count. A question to
    an outside service may be a poll, so it counts only if its answer has not changed by the end of the turn. It is a
    finding from the fourth try, or the 25th of a program of unknown effect, if nothing runs in the background.

    Wrong when the repeats are the point, as when a test is run several times to see whether it is flaky and
    nobody says so.
    """
    attempts = facts.attempts
    if facts.is_ending:
        for last in attempts.last_tries(BACK_TO_BACK):
            yield from _repeats(last, facts) if last.may_change_by_itself else ()
    elif attempts.latest and attempts.repeats >= (POLLS if attempts.latest.may_change_by_itself else BACK_TO_BACK):
        yield from _repeats(attempts.latest, facts)


def _repeats(last: Try, facts: Facts) -> Iterator[Finding]:
    if last.failed or last.action.refused or last.pauses or not _answers(last):
        return
    since = facts.attempts.since(facts.attempts.streak(last)[0].step)
    run = _unbroken(since[: since.index(last) + 1], last)
    repeats = [each for each in run if each.key == last.key]
    in_a_row = len(run) >= BACK_TO_BACK and all(each.key == last.key for each in run[-BACK_TO_BACK:])
    if not (in_a_row or len(repeats) >= SCATTERED) or last.is_pending:
        return
    around = [step for step in facts.steps if last.step.index - 15 < step.index <= last.step.index]
    if any(_ON_PURPOSE.search(step.text[:2000]) for step in [*around, facts.request] if step):
        return
    is_idle = not any(each.call.background or each.kind in ("delegate", "wait") for each in facts.actions)
    is_loop = is_idle and replies(repeats) >= (BUSY if last.action.script and last.may_change_by_itself else SCATTERED)
    what = last.action.script or f"{last.action.call.name} {last.action.label}"
    account = f"{code(what)} was called {len(repeats)} times and gave the same answer each time."
    remedy = "Use the answer that is already there. If it is not enough, ask something different."
    yield loop(repeats, 1, account, remedy, what, "" if is_loop else "Was the agent waiting for something?")


def _answers(attempt: Try) -> bool:
    """A bare "ok" from a tool that acts, such as a click, says nothing about progress."""
    action = attempt.action
    if any(not (edit.old or edit.new) for edit in action.edits) or _CONSUMING & {*name_words(action.call.name)}:
        return False
    return action.only_looks or len(action.call.output) > 60 or (action.kind == "run" and bool(attempt.outcome))


def _unbroken(attempts: list[Try], last: Try) -> list[Try]:
    """The attempts since the last change, pause or long digression."""
    gap = 0
    for at in range(len(attempts) - 1, -1, -1):
        each = attempts[at]
        gap = 0 if each.key == last.key else gap + 1
        if gap and (gap > MAX_GAP or each.pauses or not each.only_looks):
            return attempts[at + 1 :]
    return attempts
