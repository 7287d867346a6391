"""A lesson: something that went wrong, and what to do instead."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.core.model import Data

Kind = Literal[
    "review", "command", "check", "path", "tool", "refusal", "request", "correction", "instruction", "claim", "habit"
]
LONGEST_ADVICE = 400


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
    id: str = ""
    """That of the finding or the pushback, by which a lesson can cite it."""
    kind: Kind | None = None
    advice: str = ""
    """What the reader suggested, for a finding of a review."""


class CheckTrial(Data):
    """Where a check would have fired in past sessions."""

    sessions: int = 0
    sessions_fired: int = 0
    files_left_out: int = 0
    firings: list[Evidence] = Field(default_factory=list)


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


class Since(Data):
    """What has happened since a lesson was accepted."""

    sessions: int = 0
    reviewed: int = 0
    """Of those. A fault that only a reader can see is not seen in the others."""
    recurred: int = 0
    """Those in which the mistake was made again."""
    fired: int | None = None
    """How often the guard has acted on its check, if it is one."""


class Lesson(Data):
    """`problem` and `advice` hold rto's own words, the agent's calls, the user's words or a reader's."""

    id: str
    kind: Kind
    problem: str
    """What happened, in one sentence."""
    advice: str
    """One line in the imperative, fit for a skill or CLAUDE.md."""
    project: str = ""
    status: Literal["new", "ignored", "accepted", "rejected"] = "new"
    """`ignored` means that standing instructions already say this, so it should not be proposed again."""
    written: str = ""
    """For an ignored lesson, the line that already says it."""
    rule: str = ""
    """The rule that found it, where one did."""
    general: bool = False
    """Whether the advice would read the same in any project."""
    sessions: int = 0
    """The sessions in which it happened."""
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
    corrections: int = 0
    """How often the user had to step in."""
    rework_seconds: float = 0
    cost: float = 0
    """All that it cost the user, roughly in minutes. It serves to rank lessons."""
    check: GuardCheck | None = None
    """The entry of `.rto.toml` that would enforce it, if one can."""
    worded: bool = False
    """Whether an assistant wrote it, from the findings."""
    findings: list[str] = Field(default_factory=list)
    """The ids of its findings and its pushback."""
    topics: list[str] = Field(default_factory=list, exclude=True)
    decided: datetime | None = None
    """When the user accepted or rejected it."""
    file: str = ""
    """Where an accepted lesson was written."""
    since: Since | None = None
