"""A lesson: something that went wrong in several sessions, and what to do instead."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from rto_mcp.core.model import Data

Kind = Literal["command", "check", "path", "tool", "refusal", "request", "correction", "instruction", "claim", "habit"]


class Evidence(Data):
    """One place where it happened. `rto show SOURCE --steps STEP` prints the step."""

    source: str
    trace_id: str
    step: int
    time: datetime | None = None
    action: str = ""
    """The agent's call."""
    quote: str = ""
    """What came of it. This can be a tool's output: show it, and never put it in an instruction."""
    then: str = ""
    """The later call that worked, if one did."""


class Rate(Data):
    """How often something happened, of the times that it could have."""

    incidents: int = 0
    opportunities: int = 0
    sessions: int = 0
    """The sessions that had an opportunity."""

    @property
    def share(self) -> float:
        return self.incidents / self.opportunities if self.opportunities else 0.0


class Period(Rate):
    start: date


class Change(Data):
    """A lesson's rate before and after. It is observational: anything else may have changed too."""

    verdict: Literal["less often", "more often", "cannot tell yet"]
    before: Rate
    after: Rate
    difference: float | None = None
    interval: tuple[float, float] | None = None


class Lesson(Data):
    """`problem` and `advice` hold only rto's own words, the agent's calls and the user's words."""

    id: str
    kind: Kind
    problem: str
    """What keeps happening, in one sentence."""
    advice: str
    """One line in the imperative, fit for a skill or CLAUDE.md."""
    project: str = ""
    status: Literal["new", "ignored"] = "new"
    """`ignored` means that standing instructions already say this, so it should not be proposed again."""
    written: str = ""
    """For an ignored lesson, the line that already says it."""
    rule: str = ""
    """The rule that found it, where one did."""
    general: bool = False
    """Whether the advice would read the same in any project."""
    sessions: int = 0
    """The sessions in which it happened; at least two."""
    rate: Rate = Field(default_factory=Rate)
    unit: str = "session"
    """What one opportunity is: a run, an edit, a session."""
    wasted_steps: int = 0
    wasted_tokens: int = 0
    wasted_dollars: float | None = None
    """At list prices. None when no model's price is known."""
    evidence: list[Evidence] = Field(default_factory=list)
    trend: list[Period] = Field(default_factory=list)
    change: Change | None = None
