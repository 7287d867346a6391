"""What is known about one check."""

from dataclasses import dataclass
from typing import Literal

from rto_mcp.analysis.facts.checks.purpose import CheckKind, Purpose, Scope
from rto_mcp.core.trace import Step

Outcome = Literal["passed", "failed", "not_started", "empty", "running", "unknown"]
"""`empty` found no tests. `running` had not finished: it is in the background, timed out or was interrupted."""


@dataclass(slots=True, eq=False)
class Check:
    """One run of tests, a build, a linter, a type checker, a commit, a push or some other program."""

    kind: CheckKind
    outcome: Outcome
    step: Step
    """The step that shows the outcome."""
    command: str
    evidence: str
    """The line of that step that shows it."""
    purpose: Purpose
    scope: Scope
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    hidden: bool = False
    """It failed, yet the call reported success, as it does after `| tail` or `|| true`."""
    order: int = 0
    """Its place among the checks and changes of the run, by when it started."""
    baseline: bool = False
    """It ran while the agent's changes were stashed."""
    reverted: bool = False
    """It ran just after a file was taken back from git."""
    is_certain: bool = False
    """The outcome is its own exit status or its runner's own words, not a guess from a line of error."""
    is_read_whole: bool = False
    """No pipe or limit cut its output, so its counts are complete."""

    @property
    def went_wrong(self) -> bool:
        return self.outcome in ("failed", "not_started", "empty")

    @property
    def is_sure_failure(self) -> bool:
        """It failed beyond doubt, with the agent's changes in place."""
        return self.outcome == "failed" and self.is_certain and not (self.baseline or self.reverted)

    @property
    def quote(self) -> tuple[Step, str]:
        return self.step, self.evidence or self.command


@dataclass(slots=True)
class Result:
    """How a call ended. For a background task, it comes from a later step."""

    step: Step
    text: str
    succeeded: bool | None
    finished: bool = True
