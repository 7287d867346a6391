"""Whether a run solved its task, and how a failed run differs from one that did."""

import zlib

from pydantic import Field

from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import well_formed
from rto_mcp.core.trace import Trace

PASS_MARK = 1 - 1e-6
"""A full reward, as tau-bench counts it."""


class Grade(Data):
    """What the run's own file or an outcomes file says of it. rto never guesses this."""

    passed: bool | None = None
    reward: float | None = None
    task_id: str = ""
    trial: int | None = None

    @classmethod
    def of(cls, trace: Trace) -> "Grade":
        return cls(passed=trace.passed, reward=trace.reward, task_id=task_name(trace.task_id), trial=trace.trial)

    def put_on(self, trace: Trace) -> Trace:
        trace.passed, trace.reward, trace.task_id, trace.trial = self.passed, self.reward, self.task_id, self.trial
        return trace


class Move(Data):
    """An action in one line, with secrets masked."""

    step: int
    text: str


class Sibling(Data):
    """A run that passed the task which this one failed. The first of each list is where their actions part."""

    source: str
    shared: int = 0
    """How many actions both took, in any order."""
    only_here: list[Move] = Field(default_factory=list)
    only_there: list[Move] = Field(default_factory=list)
    differences: list[str] = Field(default_factory=list)
    """Where both called the same tool, or edited the same file, at that place: what differs."""
    same_changes: bool = False
    """Their calls show the same changes, or none, so the lists hold the other calls."""

    @property
    def step(self) -> int | None:
        """Where the failed run parts from the passed one. None if it only left something undone."""
        return self.only_here[0].step if self.only_here else None

    def parting(self) -> list[str]:
        """A sentence for each side."""
        lines = ["Their calls show the same changes, so look at what they found and said."] * self.same_changes
        if not (self.only_here or self.only_there):
            return ["Both made the same calls, so look at what they said."]
        if self.only_here:
            lines.append(f"This run, step {self.only_here[0].step}: {self.only_here[0].text}")
        if self.only_there:
            lines.append(f"The passed run, step {self.only_there[0].step}: {self.only_there[0].text}")
        if not (self.only_here and self.only_there):
            lines.append(f"{'The passed run' if self.only_here else 'This run'} did not do that.")
        return lines + [f"They differ in {difference}" for difference in self.differences]


def task_name(task_id: str) -> str:
    """Fit to store and show. Two ids still differ when a secret in them is masked."""
    name = well_formed(task_id)
    return name if (masked := redact(name)) == name else f"{masked} ({zlib.crc32(name.encode()) % 10**6})"


def run_name(source: str, number: int) -> str:
    """A run as the commands take it: `FILE`, or `FILE#2` for one of several."""
    return f"{source}#{number}" if number else source
