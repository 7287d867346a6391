"""What a rewrite, a comparison and an optimisation report. Scores run from 0 to 100, differences from -1 to 1."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.model import Data, Positional
from rto_mcp.core.spending import Cost
from rto_mcp.core.statistics import Outcome, PairedTest
from rto_mcp.core.trace import Trace

StopReason = Literal["target", "convergence", "regression", "max_iterations", "no_rewrite", "budget", "outage"]

Status = Literal["running", "done", "budget", "outage"]
"""A run that was stopped by a cap or an outage can be resumed."""

STOPS: dict[StopReason, str] = {
    "target": "a prompt reached the target score",
    "convergence": "the score converged",
    "regression": "rewrites regressed twice in a row",
    "max_iterations": "it ran its last iteration",
    "no_rewrite": "the rewriter had no usable rewrite, or saw no change that would help",
    "budget": "the budget left no room for more",
    "outage": "the model or the agent kept failing",
}


class PromptDiff(Positional):
    section: str = ""
    original: str = ""
    optimized: str = ""
    reason: str = ""
    finding: str = ""
    """The finding or failed check behind this change."""


class OptimizationResult(Positional):
    """One rewrite. It is untested: `predicted_improvement` and `confidence` are the rewriter's own guesses."""

    original_prompt: str
    optimized_prompt: str
    diffs: list[PromptDiff] = Field(default_factory=list)
    predicted_improvement: float = 0.0
    confidence: float = 0.0
    optimizer_thinking: str = ""
    key_changes: list[str] = Field(default_factory=list)
    rejected: str = ""
    """Why the rewrite was not taken. `optimized_prompt` is then the original."""


class Attempt(Data):
    """One run in brief, with secrets masked."""

    reply: str = ""
    calls: list[str] = Field(default_factory=list)
    failures: list[str] = Field(default_factory=list)


class TaskScores(Data):
    """One task's mean score under the original prompt, and under its rival."""

    task: str
    before: float
    after: float
    attempts: tuple[Attempt, Attempt] | None = Field(default=None, exclude_if=lambda attempts: not attempts)
    """Under each prompt, from the pair in which the rival did worst. Only `tasks` has them."""


class Replayed(Data):
    """The replays under each prompt. A pair of numbers is for the original, and for its rival."""

    faults: int
    repeated: tuple[int, int]
    """How many of the replays of a fault failed."""
    right: int
    kept: tuple[int, int]
    """How many of the replays of a moment that went right passed."""


class Comparison(PairedTest):
    """Two prompts on the same fresh runs. `pairs` counts tasks, a single task's repeats, or replayed sessions."""

    scope: Literal["tasks", "one_task", "moments"] = "tasks"
    before: float | None = None
    after: float | None = None
    wins: int = 0
    losses: int = 0
    tasks: list[TaskScores] = Field(default_factory=list)
    worse_tasks: list[TaskScores] = Field(default_factory=list)
    judged: bool = False
    """Whether the scores rest on a model's judgement."""
    status: Status = "done"
    run_id: str = ""
    cost: Cost = Field(default_factory=Cost)
    warnings: list[str] = Field(default_factory=list)
    replayed: Replayed | None = None

    @property
    def unit(self) -> str:
        """What `pairs` counts."""
        return {"tasks": "task", "one_task": "fresh repeat", "moments": "session"}[self.scope]


class LoopIteration(Positional):
    """One prompt, as the search ran it. With several tasks, `trace` and `analysis` are of its worst run."""

    iteration: int
    trace: Trace
    analysis: AnalysisResult
    optimization: OptimizationResult | None = None
    """The rewrite made after this iteration."""
    task_completed: bool = False
    error_count: int = 0
    token_usage: int = 0
    prompt: str = ""
    score: float = 0.0
    tasks: int = 1
    dropped: bool = False
    """It lost to its parent on a sample of the tasks, so `score` covers that sample only."""
    failures: list[str] = Field(default_factory=list)
    replayed: bool = False
    """Its `tasks` are moments of past runs."""


class LoopResult(Positional):
    """`final_prompt` and `final_score` are the initial ones unless the verdict is `improved`, or `unproven` is set."""

    task: str
    iterations: list[LoopIteration] = Field(default_factory=list)
    final_prompt: str = ""
    converged: bool = False
    total_iterations: int = 0
    initial_score: float = 0.0
    final_score: float = 0.0
    improvement_percentage: float = 0.0
    """The proven gain as a share of `initial_score`, or in points when that is 0."""
    generated_skill_path: str | None = None
    verdict: Outcome = "inconclusive"
    difference: float = 0.0
    interval: tuple[float, float] = (-1.0, 1.0)
    initial_prompt: str = ""
    nominee: str | None = None
    """The rewrite that the search put forward, proven or not."""
    best_prompt: str = ""
    """The prompt that scored highest in the search. That score is no proof: the best of several is lucky."""
    best_score: float = 0.0
    proof: Comparison | None = None
    """None when there was no nominee to test."""
    stop_reason: StopReason | None = None
    status: Status = "done"
    judged: bool = False
    run_id: str = ""
    cost: Cost = Field(default_factory=Cost)
    warnings: list[str] = Field(default_factory=list)
    timestamp: datetime = Field(default_factory=lambda: datetime.now(UTC))
    unproven: bool = False
    """`final_prompt` is the search's last, as `use_best_prompt=False` asks, and was not shown to be better."""


class Plan(Data):
    """What a run will take, said before any call is made."""

    tasks: int
    search_tasks: int
    proof_tasks: int
    pairs: int
    runs: int
    """At most."""
    calls: int
    """At most, if each run of the agent takes one call."""
    most_calls: int
    """If each run takes all its turns, and each reply has to be asked for again."""
    tokens: int
    dollars: float | None
    detectable_gain: float | None
    """The least rise from a pass rate of 50% that would be proven four times in five."""
    warnings: list[str] = Field(default_factory=list)
    faults: int = 0
    right: int = 0
    """The moments of a replay: those that went wrong, and those that went right. `tasks` then counts sessions."""
