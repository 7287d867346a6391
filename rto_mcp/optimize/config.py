"""The settings of one optimisation or comparison."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rto_mcp.core.errors import InputError
from rto_mcp.core.spending import Caps
from rto_mcp.llm.base import REPLY_TOKENS

ONE_TASK_REPEATS = 10

_AT_LEAST_ONE = ("max_iterations", "repeats", "holdout", "concurrency", "max_turns", "max_tokens", "max_prompt_growth")
_NOT_NEGATIVE = (
    *("convergence_threshold", "min_score_threshold", "regression_threshold"),
    *("success_weight", "score_weight", "error_weight"),
    *("max_calls", "max_total_tokens", "max_dollars", "max_seconds"),
)


@dataclass
class LoopConfig:
    """Thresholds are in points of the score, which runs from 0 to 100."""

    max_iterations: int = 5
    """Prompts to run in the search, the original included."""
    convergence_threshold: float = 3.0
    min_score_threshold: float = 75.0
    regression_threshold: float = 8.0
    success_weight: float = 0.4
    score_weight: float = 0.4
    error_weight: float = 0.2
    use_best_prompt: bool = True
    """False tests the last rewrite instead of the best, and gives it as `final_prompt` even if it is `unproven`."""
    max_prompt_growth: float = 5.0
    save_artifacts: bool = True
    """False writes nothing to disk, so the run cannot be resumed."""
    artifacts_dir: str | Path = "./optimization_artifacts"
    verbose: bool = True
    repeats: int | None = None
    """Runs of each prompt on each task of the proof: by default 1, or 10 when there is one task."""
    holdout: int | None = None
    """Tasks kept from the search for the proof."""
    locked: tuple[str, ...] = ()
    """Passages of the prompt that a rewrite must keep word for word."""
    seed: int = 0
    concurrency: int = 4
    max_turns: int = 10
    max_tokens: int = REPLY_TOKENS
    """For one reply of the agent."""
    max_calls: int | None = None
    max_total_tokens: int | None = None
    max_dollars: float | None = None
    max_seconds: float | None = None
    resume: bool = True
    """Continue an unfinished run of the same prompt, tasks and agent, if there is one."""
    search: Literal["plain", "gepa"] = "plain"
    """Who picks the prompt to rewrite. With one task, it is always the plain loop."""

    def __post_init__(self) -> None:
        for names, least in ((_AT_LEAST_ONE, 1), (_NOT_NEGATIVE, 0)):
            for name in names:
                if (value := getattr(self, name)) is not None and (math.isnan(value) or value < least):
                    raise InputError(f"{name} must be {least} or more, not {value}")
        if self.search not in ("gepa", "plain"):
            raise InputError(f"search must be plain or gepa, not {self.search!r}")
        if self.success_weight + self.score_weight == 0:
            raise InputError("success_weight and score_weight cannot both be 0")
        self.locked = (self.locked,) if isinstance(self.locked, str) else tuple(self.locked)

    @property
    def caps(self) -> Caps:
        return Caps(
            max_calls=self.max_calls,
            max_tokens=self.max_total_tokens,
            max_dollars=self.max_dollars,
            max_seconds=self.max_seconds,
        )

    def repeats_for(self, tasks: int) -> int:
        return self.repeats or (ONE_TASK_REPEATS if tasks == 1 else 1)
