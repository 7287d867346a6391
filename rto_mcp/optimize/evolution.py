"""The search on several tasks. gepa picks the parents and the samples; the runs, rewrites and stops are ours."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import anyio.from_thread
import anyio.to_thread
from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from rto_mcp.optimize.scoring import Run
from rto_mcp.optimize.search import PromptSearch, Stop
from rto_mcp.optimize.suite import Task

SAMPLE = 8
"""A rewrite first runs on this many tasks, and on the rest unless it falls behind its parent."""
LEEWAY = 100
"""Points in all, or one task: so small a sample cannot tell that much from chance."""
IDLE_ROUNDS = 200
"""gepa skips a sample on which the parent is flawless. That costs nothing, but must end."""


async def evolve(search: PromptSearch) -> NoReturn:
    """Ends by raising `Stop`. gepa keeps no state on disk: with the same seed and journal it takes the same path."""
    ending: BaseException = Stop("max_iterations")

    async def wait() -> None:
        nonlocal ending
        try:
            await anyio.to_thread.run_sync(_run_gepa, search)
        except (Stop, Exception) as raised:
            ending = raised

    async with anyio.create_task_group() as group:  # so that Ctrl-C waits for gepa's thread to end
        group.start_soon(wait)
    raise ending


def _run_gepa(search: PromptSearch) -> None:
    adapter: Any = _Adapter(search)
    optimize(
        seed_candidate={"prompt": search.original},
        trainset=search.tasks,
        adapter=adapter,
        reflection_minibatch_size=min(SAMPLE, len(search.tasks)),
        acceptance_criterion=adapter,
        perfect_score=100,
        stop_callbacks=lambda gepa_state: gepa_state.i >= search.config.max_iterations + IDLE_ROUNDS,
        logger=adapter,
        track_best_outputs=False,
        seed=search.config.seed,
    )


class _Adapter:
    """Called from gepa's thread. A parent's runs are all in the journal, so only a new prompt costs anything."""

    def __init__(self, search: PromptSearch) -> None:
        self.search = search
        self._sample: list[Run | None] = []
        self._to_beat = 0.0
        self._new: str | None = search.original
        self._failure: Exception | None = None

    def log(self, message: str) -> None:
        """gepa would print to stdout, which an MCP server needs for itself."""

    def should_accept(self, proposal: object, state: object) -> bool:
        return not self.search.iterations[-1].dropped

    def evaluate(
        self, batch: list[Task], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[Any, None]:
        runs, scores = anyio.from_thread.run(self._evaluate, candidate["prompt"], batch)
        return EvaluationBatch(outputs=[None] * len(runs), scores=scores, trajectories=runs)

    def make_reflective_dataset(
        self, candidate: dict[str, str], evaluated: EvaluationBatch[Any, None], components: list[str]
    ) -> Mapping[str, Sequence[Any]]:
        self._sample, self._to_beat = evaluated.trajectories or [], sum(evaluated.scores) - LEEWAY
        return {"prompt": [{} for _ in self._sample]}

    def propose_new_texts(self, candidate: dict[str, str], dataset: object, components: list[str]) -> dict[str, str]:
        try:
            self._new = anyio.from_thread.run(self.search.rewrite, candidate["prompt"], self._sample)
        except Exception as error:
            self._failure = error  # gepa would swallow it here, but not from `evaluate`, which it calls next
        return {"prompt": self._new or ""}

    async def _evaluate(self, prompt: str, tasks: list[Task]) -> tuple[list[Run | None], list[float]]:
        if self._failure:
            raise self._failure
        runs = await self.search.run(prompt, tasks)
        known = [run.score for run in runs if run]
        scores = [run.score if run else sum(known) / len(known) for run in runs]
        if prompt == self._new:
            self._new = None
            whole = len(set(map(id, tasks))) == len(self.search.tasks)
            if whole or sum(scores) >= self._to_beat:
                self.search.record(prompt, runs if whole else await self.search.run(prompt, self.search.tasks))
            else:
                self.search.record(prompt, runs, dropped=True)
        return runs, scores
