"""What a scan and a comparison say of runs whose outcome is known. Rates run from 0 to 1."""

from typing import Literal

from pydantic import Field

from rto_mcp.core.model import Data
from rto_mcp.core.outcomes import Sibling
from rto_mcp.core.statistics import PairedTest

MAX_NAMED = 100

CauseKind = Literal["review", "rule", "lead", "sign", "tool"]


class Named(Data):
    """How many there are, and the first hundred."""

    count: int = 0
    names: list[str] = Field(default_factory=list)

    def add(self, name: str) -> None:
        self.count += 1
        self.names += [name] * (self.count <= MAX_NAMED)


class PassK(Data):
    """The chance that `k` runs of one task all pass, over the tasks that have so many."""

    k: int
    rate: float
    tasks: int


class Cause(Data):
    """Something that more of the failed runs show than of the passed. A review's finding counts among reviewed runs."""

    name: str
    kind: CauseKind
    failed: int
    of_failed: int
    passed: int
    of_passed: int
    difference: float
    interval: tuple[float, float] | None = None
    """At 95%. None with too few tasks."""
    example: str = ""
    """A failed run that shows it."""

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and self.interval[0] > 0


class FailedRun(Data):
    source: str
    task_id: str = ""
    headline: str = ""
    """Its gravest finding."""
    sibling: Sibling | None = None


class Results(Data):
    passed: int = 0
    failed: int = 0
    pass_rate: float | None = None
    interval: tuple[float, float] | None = None
    """At 95%, allowing for the likeness of the runs of one task."""
    tasks: int = 0
    mixed_tasks: int = 0
    """Those with both a passed and a failed run."""
    pass_k: list[PassK] = Field(default_factory=list)
    causes: list[Cause] = Field(default_factory=list)
    reviewed_failed: int = 0
    reviewed_passed: int = 0
    failed_runs: list[FailedRun] = Field(default_factory=list)
    """The first hundred, beginning with those whose task another run passed."""
    runs_without_outcome: Named = Field(default_factory=Named)
    rows_without_run: Named = Field(default_factory=Named)


class TaskChange(Data):
    """A task's score is the share of its runs that passed, from 0 to 100."""

    task: str
    before: float
    after: float
    runs: int
    """On each side."""
    failed_run: FailedRun | None = None
    """For a task that got worse: a later run that failed, beside an earlier one that passed."""


class RunComparison(PairedTest):
    """Two sets of recorded runs, task by task."""

    before: float
    after: float
    wins: int
    losses: int
    tasks: list[TaskChange]
    worse_tasks: list[TaskChange]
    only_before: Named
    only_after: Named
    runs_left_out: int
    """Where one side has more runs of a task than the other."""
    runs_without_outcome: Named = Field(default_factory=Named)
    rows_without_run: Named = Field(default_factory=Named)
    unreadable: Named = Field(default_factory=Named)
