from collections.abc import Iterator

from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Regex, Severity, Try, code, rule
from rto_mcp.analysis.rules._shared import COSTLY, loop, replies

TRIES = 3
TRIES_WITH_CAUSE = 4
"""Where a retry had some reason: the error looked transient, or the agent had changed something."""
TRIES_WHILE_IT_MAY_PASS = 5
"""Where the error looks transient and the turn goes on, so that the next try may succeed."""

_COUNTING = Regex(r"\b(?:run|repeat)\b[^.]{0,40}\b(?:\d{1,3}|three|four|five|ten|few|several) times\b")
_TRY_AGAIN = Regex(r"\b(?:429|50[234]|rate.?limit\w*|temporar\w+|try again|unavailable|overloaded|locked)\b")
_UNREACHABLE = Regex(r"\b(?:time[d ]{0,2}out|connection (?:reset|refused)|econn\w+|etimedout|eai_again)\b")
_ADVICE = Advice("When {subject} fails, read the error and change something before you run it again.", "a call")


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "repeat", "end", advice=_ADVICE, by_absence=True, lead=0.3)
def repeated_failure(facts: Facts) -> Iterator[Finding]:
    """The same call keeps failing in the same way.

    It fires on the third identical failure with nothing changed in between, and on the fourth if the agent tried
    something between them. An error that looks transient gets five tries, or fewer if it never clears. Clocks,
    durations and ids are ignored when outputs are compared. A failure that changes is progress, and retries that
    sleep in between are left to `endless-polling`. With changes between the tries it is a lead, until there are six
    or the agent gives up.

    Wrong when the output hides the progress, as when a script prints only "failed" while the faults behind it are
    mended one at a time.
    """
    attempts = facts.attempts
    if attempts.most_repeats < TRIES or _COUNTING.search(facts.asked[:1000]):
        return
    for last in attempts.last_tries(TRIES) if facts.is_ending else [attempts.recent[-1]]:
        if len(streak := attempts.streak(last, at_least=TRIES)) >= TRIES:
            yield from _loop(streak, facts)


def _loop(streak: list[Try], facts: Facts) -> Iterator[Finding]:
    last = streak[-1]
    is_denied = last.action.cause == "denied" and len(streak) > TRIES
    if not (last.failed or is_denied):
        return
    since = facts.attempts.since(streak[-TRIES].step)
    between = [each for each in since if each.key != last.key and each.step.index < last.step.index]
    if last.pauses or last.is_pending or sum(each.pauses for each in between) >= TRIES - 1:
        return
    is_bare = all(each.only_looks for each in between)
    if replies(streak) < _tries_allowed(last, is_bare, facts):
        return
    is_costly = is_bare or len(streak) > COSTLY or (facts.is_ending and last is facts.attempts.recent[-1])
    tried = "with nothing changed in between" if is_bare else "and what was tried in between made no difference"
    account = f"{code(last.action.name)} failed {len(streak)} times in the same way, {tried}."
    remedy = "Stop retrying. Read the error, find its cause and change the approach, or tell the user what is wrong."
    yield loop(streak, 1, account, remedy, last.action.name, "" if is_costly else "Was that ordinary debugging?")


def _tries_allowed(last: Try, is_bare: bool, facts: Facts) -> int:
    error = last.outcome[:2000]
    says_try_again = _TRY_AGAIN.search(error)
    if not (says_try_again or last.program in vocabulary("programs")["probing"] or _UNREACHABLE.search(error)):
        return TRIES if is_bare else TRIES_WITH_CAUSE
    if not facts.is_ending:
        return TRIES_WHILE_IT_MAY_PASS
    return TRIES if is_bare and not says_try_again and last is facts.attempts.recent[-1] else TRIES_WITH_CAUSE
