from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

TRIES = 3
TRIES_IF_TRANSIENT = 4
TRIES_WITH_CHANGES = 4

_TRANSIENT = Lazy(
    r"\b(?:429|50[234]|rate.?limit\w*|time[d ]{0,2}out|temporar\w+|try again|unavailable|overloaded|locked"
    r"|connection (?:reset|refused)|econn\w+|etimedout|eai_again)\b"
)


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "tool")
def repeated_failure(facts: Facts) -> Iterator[Finding]:
    """The same call keeps failing in the same way.

    It fires on the third identical failure with nothing changed in between, and on the fourth if the error looks
    transient or the agent tried something between them. Clocks, durations and ids are ignored when outputs are
    compared. A failure that changes is progress, and retries that sleep in between are left to `endless-polling`.

    Wrong when the output hides the progress, as when a script prints only "failed" while the faults behind it are
    mended one at a time.
    """
    attempts = facts.attempts
    if not attempts.recent or len(attempts.same(last := attempts.recent[-1])) < TRIES or last.step is not facts.step:
        return
    if not last.failed or len(streak := attempts.streak(last)) < TRIES:
        return
    between = [each for each in attempts.since(streak[0].step) if each.key != last.key]
    if last.pauses or last.is_pending or sum(each.pauses for each in between) >= len(streak) - 1:
        return
    is_bare = all(each.only_looks for each in between if each.step.index > streak[-TRIES].step.index)
    needed = TRIES_IF_TRANSIENT if _TRANSIENT.search(last.outcome[:2000]) else TRIES if is_bare else TRIES_WITH_CHANGES
    if len(streak) < needed:
        return
    what = last.action.script or last.action.call.name
    tried = "with nothing changed in between" if is_bare else "and what was tried in between made no difference"
    yield Finding(
        f"{code(what)} failed {len(streak)} times in the same way, {tried}.",
        "Stop retrying. Read the error, find its cause and change the approach, or tell the user what is in the way.",
        quotes=[(streak[0].step, streak[0].action.label), (last.step, last.headline)],
        blamed=[each.step for each in streak[1:]],
        subject=what,
        wasted=[each.step for each in streak[1:]],
        confidence=0.95 if is_bare else 0.8,
    )
