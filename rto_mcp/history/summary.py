"""What a scan is asked, and what it answers."""

from datetime import date, datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from rto_mcp.core.findings import AnalysisResult, Severity, finding_name
from rto_mcp.core.model import Data
from rto_mcp.history.lessons import Evidence, Lesson
from rto_mcp.history.outcomes.model import Results

Order = Literal["cost", "sessions", "steps", "tokens", "dollars"]


class Filters(Data):
    """Which sessions count. Dates are in UTC, both ends included, and leave out runs that record no time."""

    since: date | None = None
    until: date | None = None
    project: str = ""
    """Part of the project's name or folder."""
    model: str = ""
    """Part of the model's name."""
    rule: str = ""
    """A rule's name, a pattern type or a kind of lesson."""


class Split(Data):
    """What divides before from after: the first day of "after", or the folder that holds its files."""

    day: date | None = None
    after: Path | None = None


class Row(AnalysisResult):
    """One trace: its analysis, and what tells it from the others."""

    project: str = ""
    model: str = ""
    started_at: datetime | None = None
    dollars: float | None = None
    incidents: dict[str, int] = Field(default_factory=dict)
    """How many things of each kind of lesson happened in it, whether or not they recur."""
    number: int = 0
    """Its place, from 1, in a file that holds several runs."""
    lines: dict[int, int] = Field(default_factory=dict)
    """The line of the file, from 1, of each step that a finding cites, where the format has lines."""
    failed_tools: list[str] = Field(default_factory=list)
    acting_tools: list[str] = Field(default_factory=list)
    """The tools that changed something, other than by an edit or a command."""
    copy_of: str = ""
    """For a resumed or forked copy or a subagent's file, the source of the session that it counts towards."""


class Failure(Data):
    source: str
    error: str


class RuleCount(Data):
    rule: str
    type: str
    severity: Severity
    """The highest that was seen."""
    findings: int = 0
    sessions: int = 0

    @property
    def name(self) -> str:
        return finding_name(self.rule, self.type)


class Doubtful(Data):
    """A run that is worth reviewing."""

    source: str
    """As `rto analyze` and `analyze_trace` take it."""
    why: str
    weight: float
    number: int = 0
    """Its place, from 1, in a file that holds several runs."""


class Worst(Data):
    source: str
    score: float
    findings: int
    headline: str


class Friction(Data):
    """How often the user pushed back, and what the agent's work took from then until their next message."""

    pushback: int = 0
    rework_seconds: float = 0
    rework_dollars: float = 0


class ScanScope(Data):
    """What a scan was asked to cover."""

    places: list[str] = Field(default_factory=list)
    """The files and folders. If there are many, or none was named, a few words on them."""
    paths: list[str] | None = None
    """The same, for a command. Empty for this project's sessions, and None for many paths or for every project."""
    outcome_files: list[str] = Field(default_factory=list)
    filters: Filters = Field(default_factory=Filters)
    left_out: int = 0
    """The runs that the filters left out."""


class Activity(Friction):
    """The sessions that began in one period."""

    start: date
    sessions: int
    flagged: int
    mean_score: float


class Summary(Data):
    """Steps that several files share count once. Findings are those of medium severity and above."""

    scope: ScanScope = Field(default_factory=ScanScope)
    files: int = 0
    files_read: int = 0
    """The rest came from the index."""
    files_failed: int = 0
    traces: int = 0
    sessions: int = 0
    flagged: int = 0
    """The sessions with a finding."""
    with_gaps: int = 0
    """The sessions of which much could not be read."""
    reviewed: int = 0
    """The sessions with a review, of all or some of their steps."""
    unreviewed: int = 0
    """Those with work that no reader has seen."""
    steps: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    tokens: int = 0
    dollars: float | None = None
    """At list prices, for the sessions whose model has one."""
    mean_score: float | None = None
    friction: Friction = Field(default_factory=Friction)
    lessons: list[Lesson] = Field(default_factory=list)
    unseen: list[Lesson] = Field(default_factory=list, exclude=True)
    """The worded and the accepted lessons of which these sessions hold no incident."""
    unworded: list[Evidence] = Field(default_factory=list, exclude=True)
    """Findings of reviews, and pushback, from which an assistant could word lessons."""
    outcomes: Results | None = None
    """None if no run records its outcome, and no outcomes file was given."""
    commands: list[str] = Field(default_factory=list, exclude=True)
    """The checks that passed in most sessions, for such lessons to name."""
    rules: list[RuleCount] = Field(default_factory=list)
    worst: list[Worst] = Field(default_factory=list)
    to_review: list[Doubtful] = Field(default_factory=list)
    """The most doubtful of the unreviewed, in that order."""
    period: Literal["day", "week", "month"] = "week"
    trend: list[Activity] = Field(default_factory=list)
    failures: list[Failure] = Field(default_factory=list)
    """The first hundred."""
    notes: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    """Mistakes in the settings of these sessions' projects, and damage to the index."""
