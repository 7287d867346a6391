"""The words in which every view tells a run's requests, its loose ends and the user's pushback."""

from collections import defaultdict

from rto_mcp.core.findings import AnalysisResult, Correction, UserRequest
from rto_mcp.core.text import count

COLUMNS = ("Step", "Time", "Cost", "Files", "Checks", "Ended", "Request")
MAX_NAMES = 4

STOPS = {"interrupt": "interrupted", "rejection": "rejected", "correction": "disputed"}
_DOUBTED = {"unsupported": "nothing in the run backs", "stale": "the code changed after the check behind"}


def row(request: UserRequest) -> tuple[str, ...]:
    """One cell for each of `COLUMNS`. What is not known is empty."""
    return (
        str(request.step),
        duration(request.seconds),
        dollars(request.dollars),
        str(len(request.files) or ""),
        checks(request),
        request.ending.replace("_", " ") if request.tool_calls or request.ending != "open" else "",
        request.text,
    )


def checks(request: UserRequest) -> str:
    """`2 passed, 1 failed`, counting the last run of each command."""
    statuses = [check.status for check in request.checks]
    return ", ".join(f"{statuses.count(name)} {name}" for name in ("failed", "passed", "unknown") if name in statuses)


def unverified(result: AnalysisResult) -> list[str]:
    lines = [
        f"step {request.step}: no check ran after the changes to {_names(request.unchecked)}"
        for request in result.requests
        if request.unchecked
    ]
    return lines + [
        f'step {claim.step}: {_DOUBTED[claim.verdict]} "{claim.text}"'
        for claim in result.claims
        if claim.verdict in _DOUBTED
    ]


def side_effects(result: AnalysisResult) -> list[str]:
    """A line for each kind. Commits are many and alike, so only their steps are given."""
    kinds = defaultdict(list)
    for effect in (effect for request in result.requests for effect in request.effects):
        kinds[effect.kind].append(effect)
    lines = []
    for kind, effects in kinds.items():
        steps = list(dict.fromkeys(str(effect.step) for effect in effects))
        what = "" if kind == "commit" else f": {_names(list(dict.fromkeys(effect.text for effect in effects)))}"
        lines.append(f"{kind} at step{'s' * (len(steps) > 1)} {_names(steps, 2 * MAX_NAMES)}{what}")
    return lines


def pushback(correction: Correction) -> str:
    """Where it came, and what the work that followed cost."""
    about = "" if correction.disputed_step is None else f" step {correction.disputed_step}"
    cost = " and ".join(filter(None, (duration(correction.rework_seconds), dollars(correction.rework_dollars))))
    return f"step {correction.step}: the user {STOPS[correction.kind]}{about}" + (cost and f"; rework took {cost}")


def duration(seconds: float | None) -> str:
    if not seconds:
        return ""
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def dollars(amount: float | None) -> str:
    return "" if amount is None else f"${amount:,.2f}" if amount >= 0.01 else "<$0.01"


def _names(names: list[str], limit: int = MAX_NAMES) -> str:
    return ", ".join(names[:limit]) + (f" and {count(len(names) - limit, 'other')}" if len(names) > limit else "")
