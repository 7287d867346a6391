from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.attempts import Attempt
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity

TRIES = 3
TRIES_WITH_CAUSE = 4
"""Where a retry had some reason: the error looked transient, or the agent had changed something."""

_TRY_AGAIN = Lazy(r"\b(?:429|50[234]|rate.?limit\w*|temporar\w+|try again|unavailable|overloaded|locked)\b")
_UNREACHABLE = Lazy(r"\b(?:time[d ]{0,2}out|connection (?:reset|refused)|econn\w+|etimedout|eai_again)\b")
_PROBES = ("curl", "wget", "nc", "ping", "pg_isready")
_STILL_WRONG = Lazy(
    r"\bstill (?:\w+ ){0,3}(?:issue|problem|error|fail|wrong|not work)|\b(?:issue|problem|error) persists"
)


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "repeat", "end")
def repeated_failure(facts: Facts) -> Iterator[Finding]:
    """The same call keeps failing in the same way.

    It fires on the third identical failure with nothing changed in between, and on the fourth if the error looks
    transient or the agent tried something between them. Clocks, durations and ids are ignored when outputs are
    compared. A failure that changes is progress, and retries that sleep in between are left to `endless-polling`.

    Wrong when the output hides the progress, as when a script prints only "failed" while the faults behind it are
    mended one at a time.
    """
    attempts = facts.attempts
    if not attempts.recent or len(streak := attempts.streak(last := attempts.recent[-1], at_least=TRIES)) < TRIES:
        return
    is_denied = last.action.call.fault == "denied" and len(streak) > TRIES
    if not (last.failed or is_denied or _is_called_a_failure(streak, facts)):
        return
    between = [each for each in attempts.since(streak[-TRIES].step) if each.key != last.key]
    if last.pauses or last.is_pending or sum(each.pauses for each in between) >= TRIES - 1:
        return
    is_bare = all(each.only_looks for each in between)
    error = last.outcome[:2000]
    is_probe = last.program in _PROBES or _UNREACHABLE.search(error)
    may_pass = _TRY_AGAIN.search(error) or (is_probe and not facts.is_ending)
    if len(streak) < TRIES_WITH_CAUSE and (may_pass or not is_bare):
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


def _is_called_a_failure(streak: list[Attempt], facts: Facts) -> bool:
    """A script can show a bug and still exit with 0. The agent then says so after each run."""
    follow_ups = {each.step.index + 1 for each in streak}
    complaints = [step for step in facts.steps if step.index in follow_ups and _STILL_WRONG.search(step.text[:300])]
    return streak[-1].action.kind == "run" and len(complaints) >= TRIES
