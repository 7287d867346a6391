"""A whole optimisation, search and then proof, or a comparison, which is the proof alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec

from rto_mcp.core.errors import BudgetError, ModelError
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, shorten
from rto_mcp.llm.base import Model
from rto_mcp.optimize import gate, plan
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.evaluator import Evaluator
from rto_mcp.optimize.results import Comparison, LoopIteration, LoopResult, StopReason
from rto_mcp.optimize.search import PromptSearch, Stop
from rto_mcp.optimize.suite import Task, TaskSplit, grouped, is_one_task, is_replay, noun_for, split
from rto_mcp.optimize.vetting import Bounds


class Observer:
    """Hears of a run as it goes. Override what you need."""

    def progress(self, done: int, total: int, stage: str) -> None:
        """`total` is the most runs that there can be."""

    def warning(self, message: str) -> None: ...

    def iteration(self, iteration: LoopIteration) -> None: ...


@dataclass
class Experiment:
    tasks: list[Task]
    evaluator: Evaluator
    observer: Observer = field(default_factory=Observer)
    warnings: list[str] = field(default_factory=list)
    _stage: str = ""
    _done: int = 0

    @property
    def config(self) -> LoopConfig:
        return self.evaluator.scorer.config

    async def compare(self, original: str, rival: str) -> Comparison:
        self._begin(TaskSplit([], self.tasks))
        comparison = await self._prove(original, rival, self.tasks)
        self._end()
        comparison.warnings = self.warnings
        return comparison

    async def test(self, original: str, candidate: str) -> LoopResult:
        """A comparison, reported as an optimisation whose nominee came from elsewhere."""
        proof = await self.compare(original, candidate)
        result = LoopResult(
            task=self._title(self.tasks[0]),
            initial_prompt=original,
            final_prompt=original,
            initial_score=proof.before or 0,
            final_score=proof.before or 0,
            nominee=candidate,
            **proof.model_dump(include={"judged", "run_id", "cost", "warnings"}),
        )
        return _with_proof(result, proof)

    async def optimize(
        self, prompt: str, rewriter: Model, checkpoint: Callable[[LoopResult], None] = lambda result: None
    ) -> LoopResult:
        """`checkpoint` gets the result so far after each iteration."""
        config = self.config
        parts = split(self.tasks, config.holdout, config.seed)
        bounds = Bounds.of(prompt, config.max_prompt_growth, config.locked, self.tasks)
        proof_runs = 2 * gate.pairs_needed(parts.proof, config.repeats_for(1 if is_one_task(self.tasks) else 2))

        def on_iteration(iteration: LoopIteration) -> None:
            checkpoint(self._result(search, None, None))
            self.observer.iteration(iteration)

        search = PromptSearch(
            prompt, parts.search, self.evaluator, rewriter, bounds, proof_runs, on_iteration, self.warn
        )
        self._begin(parts)
        self._stage = "searching"
        reason = await self._search(search)
        search.announce()
        proof = None
        if search.nominee is not None and reason != "outage":
            self._done = plan.total_runs(self.tasks, parts, config) - proof_runs
            proof = await self._prove(prompt, search.nominee, parts.proof)
        self._end()
        return self._result(search, reason, proof)

    def warn(self, message: str) -> None:
        self.warnings.append(message := shorten(redact(message), 1000))
        self.observer.warning(message)

    def _begin(self, parts: TaskSplit) -> None:
        journal, total = self.evaluator.journal, plan.total_runs(self.tasks, parts, self.config)

        def on_run() -> None:
            self._done = min(total, self._done + 1)
            self.observer.progress(self._done, total, self._stage)

        self.evaluator.on_run = on_run
        self._done = sum(entry.run is not None for entry in journal.entries.values())
        if journal.damaged:
            skipped = count(len(journal.damaged), "entry", "entries")
            self.warn(f"Skipped {skipped} of the journal, whose work may be paid for again: {journal.damaged[0]}")
        if journal.entries:
            self.warn(f"Resuming {journal.run_id}, with {count(self._done, 'run')} already done.")
        for warning in plan.forewarnings(self.tasks, parts, self.config):
            self.warn(warning)

    def _end(self) -> None:
        if self.evaluator.scorer.judge and self.evaluator.scorer.judging is False:
            self.warn("The judge gave no usable verdict, so tasks with no check were scored by the rules alone.")
        if is_replay(self.tasks):
            runs = (entry.run for entry in self.evaluator.journal.entries.values() if entry.run)
            for warning in dict.fromkeys(warning for run in runs for warning in run.trace.warnings):
                self.warn(warning)
        if lost := len(self.evaluator.lost):
            self.warn(f"{count(lost, 'run')} failed and got no score: {self.evaluator.last_failure}")

    async def _search(self, search: PromptSearch) -> StopReason:
        try:
            wants_gepa = len(search.tasks) > 1 and (self.config.search == "gepa" or search.was_begun_by_gepa)
            if wants_gepa and find_spec("gepa"):
                from rto_mcp.optimize.evolution import evolve

                await evolve(search)
            if wants_gepa:
                self.warn("gepa is not installed for this Python, so the plain loop does the search.")
            await search.climb()
        except Stop as stop:
            return stop.reason
        except ModelError as error:
            self.warn(f"The search was cut short: {error}")
            return "budget" if isinstance(error, BudgetError) else "outage"

    async def _prove(self, original: str, rival: str, tasks: list[Task]) -> Comparison:
        self._stage = "proving"
        proof = await gate.prove(self.evaluator, original, rival, tasks, is_one_task(self.tasks))
        proof.run_id, proof.cost = self.evaluator.journal.run_id, self.evaluator.journal.cost
        for warning in proof.warnings:
            self.warn(warning)
        return proof

    def _title(self, first: Task) -> str:
        others = len(grouped(self.tasks)) - 1
        return first.task + (f" (and {count(others, f'other {noun_for(self.tasks)}')})" if others else "")

    def _result(self, search: PromptSearch, reason: StopReason | None, proof: Comparison | None) -> LoopResult:
        journal, iterations = self.evaluator.journal, search.iterations
        first = iterations[0].score if iterations else 0.0
        result = LoopResult(
            task=self._title(search.tasks[0]),
            iterations=iterations,
            total_iterations=len(iterations),
            converged=reason in ("target", "convergence"),
            stop_reason=reason,
            status="running" if reason is None else reason if reason in ("budget", "outage") else "done",
            initial_prompt=search.original,
            final_prompt=search.original,
            initial_score=first,
            final_score=first,
            best_prompt=search.best.prompt if iterations else search.original,
            best_score=search.best.score if iterations else 0.0,
            nominee=search.nominee,
            judged=any(entry.run.judged for entry in journal.entries.values() if entry.run),
            run_id=journal.run_id,
            cost=journal.cost,
            warnings=self.warnings,
        )
        result = _with_proof(result, proof) if proof else result
        if not self.config.use_best_prompt and result.nominee is not None and result.verdict != "improved":
            result.final_prompt, result.final_score, result.unproven = result.nominee, iterations[-1].score, True
        return result


def _with_proof(result: LoopResult, proof: Comparison) -> LoopResult:
    """Only `improved` changes the prompt, and the gain then reported is the proof's, not the search's."""
    result.proof, result.status = proof, proof.status
    result.verdict, result.difference, result.interval = proof.verdict, proof.difference, proof.interval
    if proof.verdict == "improved" and result.nominee and proof.before is not None and proof.after is not None:
        result.final_prompt, result.initial_score, result.final_score = result.nominee, proof.before, proof.after
        result.improvement_percentage = round(100 * (proof.after - proof.before) / (proof.before or 100), 2)
    return result
