"""The search for a better prompt. It only nominates: its scores are the lucky best of several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NoReturn

from rto_mcp.core.errors import AccountError, BudgetError, ModelError
from rto_mcp.llm.base import REPLY_TOKENS, Model, Reply, Request
from rto_mcp.llm.budget import estimate_tokens
from rto_mcp.optimize import scoring
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.evaluator import Evaluator, Trial
from rto_mcp.optimize.exhibits import room_for
from rto_mcp.optimize.journal import JournalEntry, digest
from rto_mcp.optimize.proposal import NOTHING_TO_SUGGEST
from rto_mcp.optimize.results import LoopIteration, StopReason
from rto_mcp.optimize.rewriter import Rewrite
from rto_mcp.optimize.scoring import Run, Scorer
from rto_mcp.optimize.suite import Task, is_replay
from rto_mcp.optimize.vetting import Bounds

ATTEMPTS = 3
"""Rewrites asked for in a row before the search gives up."""
REGRESSIONS = 2


class Stop(BaseException):
    """Ends the search from any depth. It is no `Exception`, because gepa would swallow one and try again."""

    def __init__(self, reason: StopReason) -> None:
        self.reason = reason


@dataclass
class PromptSearch:
    """The record and the stop rules, shared by the plain loop and by gepa's search."""

    original: str
    tasks: list[Task]
    evaluator: Evaluator
    rewriter: Model
    bounds: Bounds
    proof_runs: int
    """The runs for which the budget must keep room."""
    on_iteration: Callable[[LoopIteration], object] = lambda iteration: None
    warn: Callable[[str], None] = lambda message: None
    iterations: list[LoopIteration] = field(default_factory=list)
    _told: int = 0
    _regressions: int = 0
    _originals: dict[tuple[str, str], Run] = field(default_factory=dict)
    _seen: dict[str, Run | None] = field(default_factory=dict)

    @property
    def config(self) -> LoopConfig:
        return self.evaluator.scorer.config

    @property
    def best(self) -> LoopIteration:
        """The earliest of the highest, so a rewrite has to beat the original."""
        return max((each for each in self.iterations if not each.dropped), key=lambda each: each.score)

    @property
    def nominee(self) -> str | None:
        if not self.iterations:
            return None
        chosen = self.best if self.config.use_best_prompt else self.iterations[-1]
        return None if chosen.prompt == self.original else chosen.prompt

    @property
    def was_begun_by_gepa(self) -> bool:
        """A stored search goes on as it began, or its runs would be paid for again. Only gepa's have no draw."""
        return any(Trial(self.original, task).key in self.evaluator.journal.entries for task in self.tasks)

    async def climb(self) -> NoReturn:
        """The plain loop: rewrite, rerun, and go back to the best prompt after a regression."""
        prompt, runs = self.original, {}
        while True:
            runs[prompt] = await self.run(prompt, self.tasks, draw=str(len(self.iterations)))
            self.record(prompt, runs[prompt])
            parent = self.best.prompt if self._regressions else prompt
            prompt = await self.rewrite(parent, runs[parent])

    async def run(self, prompt: str, tasks: Sequence[Task], draw: str = "") -> list[Run | None]:
        trials = [Trial(prompt, task, draw) for task in tasks]
        runs = await self.evaluator.run(trials)
        self._seen |= {trial.key: run for trial, run in zip(trials, runs, strict=True)}
        if not self.iterations:
            self._originals |= {task.identity: run for task, run in zip(tasks, runs, strict=True) if run}
        return [
            run and run.model_copy(update={"score": run.against(self._originals.get(task.identity))})
            for task, run in zip(tasks, runs, strict=True)
        ]

    def record(self, prompt: str, runs: Sequence[Run | None], dropped: bool = False) -> None:
        """Add an iteration, and raise `Stop` if it is the last."""
        earlier = [each for each in self.iterations if not each.dropped]
        scorer, scored = self.evaluator.scorer, [run for run in runs if run]
        self.iterations.append(latest := _iteration(len(self.iterations) + 1, prompt, scored, scorer, dropped))
        latest.replayed = is_replay(self.tasks)
        best = max((each.score for each in earlier), default=0.0)
        regressed = dropped or latest.score < best - self.config.regression_threshold
        self._regressions = self._regressions + 1 if regressed else 0
        if regressed:
            how = "lost to its parent on a sample" if dropped else f"scored {latest.score:.0f}, the best {best:.0f}"
            self.warn(f"Regression in iteration {latest.iteration}: the rewrite {how}.")
        elif latest.score >= self.config.min_score_threshold and not any(map(scorer.is_unsettled, scored)):
            raise Stop("target")
        elif earlier and latest.score and abs(latest.score - earlier[-1].score) < self.config.convergence_threshold:
            raise Stop("convergence")
        if self._regressions >= REGRESSIONS:
            raise Stop("regression")
        if len(self.iterations) >= self.config.max_iterations:
            raise Stop("max_iterations")

    async def rewrite(self, parent: str, runs: Sequence[Run | None]) -> str:
        """A rewrite that passed the vetting. Raises `Stop` when there is none."""
        scorer = self.evaluator.scorer
        worst_first = sorted(filter(None, runs), key=lambda run: (run.score, not scorer.is_unsettled(run)))
        exhibits = scorer.exhibits(worst_first, filter(None, self._seen.values()))
        rewrite = Rewrite(parent, exhibits, self.bounds, room_for(scorer.context_tokens, parent))
        latest, rejected, replies = self.iterations[-1], "", 0
        for attempt in range(ATTEMPTS):
            request = rewrite.request(rejected, max_tokens=max(REPLY_TOKENS, 8192 + estimate_tokens(parent)))
            try:
                reply = await self._ask(digest("rewrite", parent, latest.iteration, replies), request)
            except ModelError as error:
                if isinstance(error, AccountError | BudgetError) or attempt == ATTEMPTS - 1:
                    raise
                self.warn(f"The rewriter failed after iteration {latest.iteration}: {error}")
                continue
            replies += 1
            latest.optimization = rewrite.read(reply)
            if not (rejected := latest.optimization.rejected):
                self.announce()
                return latest.optimization.optimized_prompt
            if rejected == NOTHING_TO_SUGGEST:
                break
            self.warn(f"A rewrite after iteration {latest.iteration} was rejected: {rejected}.")
        raise Stop("no_rewrite")

    def announce(self) -> None:
        """Pass on each iteration once, when its rewrite is known."""
        while self._told < len(self.iterations):
            self._told += 1
            self.on_iteration(self.iterations[self._told - 1])

    async def _ask(self, key: str, request: Request) -> Reply:
        journal = self.evaluator.journal
        if (entry := journal.entries.get(key)) and entry.reply:
            return entry.reply
        if not self._room_for_another():
            raise Stop("budget")
        reply = await self.rewriter.complete(request)
        journal.put(key, JournalEntry(reply=reply.model_copy(update={"raw": None})))
        return reply

    def _room_for_another(self) -> bool:
        """Whether one more iteration, at the cost of a run so far, leaves enough for the proof.

        With no nominee yet there is nothing to prove, so the search goes on for as long as the caps allow.
        """
        budget = self.evaluator.journal.budget
        growth = 1 + (1 + len(self.tasks) + self.proof_runs) / len(self._seen)
        seconds = budget.max_seconds and budget.max_seconds - (budget.seconds_left or 0)
        spent = (budget.calls, budget.tokens, budget.dollars, seconds)
        caps = (budget.max_calls, budget.max_tokens, budget.max_dollars, budget.max_seconds)
        fits = all(cap is None or (used or 0) * growth <= cap for used, cap in zip(spent, caps, strict=True))
        return fits or self.nominee is None


def _iteration(number: int, prompt: str, scored: Sequence[Run], scorer: Scorer, dropped: bool) -> LoopIteration:
    worst = min(scored, key=lambda run: run.score)
    [shown] = scorer.exhibits([worst])
    return LoopIteration(
        iteration=number,
        trace=shown.trace,
        analysis=shown.analysis,
        task_completed=scoring.completed(shown.trace, shown.analysis),
        error_count=sum(scoring.tool_errors(run.trace) for run in scored),
        token_usage=sum(run.trace.total_tokens for run in scored),
        prompt=prompt,
        score=round(fmean(run.score for run in scored), 2),
        tasks=len(scored),
        dropped=dropped,
        failures=list(dict.fromkeys(failure for run in scored for failure in run.failures))[:20],
    )


Search = PromptSearch  # its name in 0.1.0
