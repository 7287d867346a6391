"""What a mistake cost the user, on one scale: roughly, minutes of their time."""

from collections.abc import Collection
from typing import TypedDict

from rto_mcp.core.findings import AnalysisResult, Severity
from rto_mcp.history.digest import Incident

LONGEST_REWORK = 1800
"""Seconds. Work that goes on for longer after a correction is mostly a new task, or a wait for the user."""
STEPPING_IN = 5
ASKING = 2
"""For a chore, which the user need not first find to be undone."""
STEP = 0.25
DOLLAR = 1
HARM = {Severity.MEDIUM: 3, Severity.HIGH: 10, Severity.CRITICAL: 40}
"""What a finding costs by itself, whether or not the user noticed."""
GENERAL = 0.4
"""The weight of advice that would suit any project."""


class Spent(TypedDict):
    corrections: int
    rework_seconds: float
    rework_dollars: float


class Rework:
    """The work that followed each message of the user's. It is charged once, to the first incident that asks."""

    def __init__(self, result: AnalysisResult) -> None:
        self.charged: set[int] = set()
        self._after = {each.step: (each.seconds or 0, each.dollars or 0) for each in result.requests}
        for each in result.corrections:
            self._after[each.step] = (each.rework_seconds or 0, each.rework_dollars or 0)

    def after(self, steps: Collection[int]) -> Spent:
        """The cost of the user's having to step in at each of these steps."""
        steps = set(steps) - self.charged
        self.charged |= steps
        spent = Spent(corrections=len(steps), rework_seconds=0, rework_dollars=0)
        for seconds, dollars in (self._after.get(step, (0, 0)) for step in steps):
            share = LONGEST_REWORK / max(seconds, LONGEST_REWORK)
            spent["rework_seconds"] += share * seconds
            spent["rework_dollars"] += share * dollars
        return spent


def dollars_of(incident: Incident, dollars_per_token: float | None) -> float | None:
    if dollars_per_token is None:
        return incident.rework_dollars or None
    return incident.rework_dollars + incident.wasted_tokens * dollars_per_token


def cost_of(incident: Incident, dollars: float | None) -> float:
    harm = HARM.get(incident.severity, 0)
    is_chore = incident.kind == "request" and not incident.rework_seconds
    rework = (ASKING if is_chore else STEPPING_IN) * incident.corrections + incident.rework_seconds / 60
    return harm + rework + STEP * incident.wasted_steps + DOLLAR * (dollars or 0)
