"""Run prompts on tasks: several at once, each at most once, and never scoring a failure that is not the prompt's."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import anyio

from rto_mcp.core import pricing
from rto_mcp.core.errors import AccountError, BudgetError, InputError, ModelError, RtoError, StoreError
from rto_mcp.core.redaction import redact
from rto_mcp.core.settings import Limits, Settings
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Trace, Usage
from rto_mcp.llm.budget import Budget, ModelAttempt, admitted, estimate_tokens
from rto_mcp.optimize.journal import Journal, JournalEntry, digest
from rto_mcp.optimize.programs import Agent
from rto_mcp.optimize.scoring import Run, Scorer
from rto_mcp.optimize.suite import Task

FAILURES_IN_A_ROW = 8
"""This many make an outage."""


@dataclass(frozen=True)
class Trial:
    prompt: str
    task: Task
    draw: str = ""
    """Trials that differ only in this are run separately."""

    @cached_property
    def key(self) -> str:
        return digest(self.prompt, self.task, self.draw)


@dataclass
class Evaluator:
    agent: Agent
    scorer: Scorer
    journal: Journal
    on_run: Callable[[], None] = lambda: None
    lost: set[str] = field(default_factory=set)
    """The keys of the runs that have no score."""
    last_failure: str = ""
    _streak: int = 0

    def __post_init__(self) -> None:
        """A resumed run goes on scoring as it began."""
        runs = (entry.run for entry in self.journal.entries.values() if entry.run and not entry.run.checked)
        self.scorer.judging = next((run.judged for run in runs if not (run.failures or run.awaits_judge)), None)

    def known(self, trial: Trial) -> Run | None:
        run = entry.run if (entry := self.journal.entries.get(trial.key)) else None
        return None if run is None or run.awaits_judge else run

    async def run(self, trials: Sequence[Trial]) -> list[Run | None]:
        """None stands for a lost run. A cap or an outage is raised once the runs under way have been kept."""
        runs: list[Run | None] = [None] * len(trials)
        errors: list[RtoError] = []

        async def work(queue: Iterator[tuple[int, Trial]]) -> None:
            while not errors and (item := next(queue, None)):
                try:
                    runs[item[0]] = await self._tolerantly(item[1])
                except RtoError as error:
                    errors.append(error)

        queue = enumerate(trials)
        async with anyio.create_task_group() as group:
            for _ in range(min(self.scorer.config.concurrency, len(trials))):
                group.start_soon(work, queue)
        if errors:
            raise errors[0]
        if trials and not any(runs):
            raise ModelError(self.last_failure)
        return runs

    async def _tolerantly(self, trial: Trial) -> Run | None:
        """A failed run is tried once more. After that it is lost."""
        if trial.key in self.lost:
            return None
        for _ in range(2):
            try:
                return await self._once(trial)
            except (AccountError, BudgetError):
                raise
            except ModelError as error:
                self._streak += 1
                if self._streak >= FAILURES_IN_A_ROW:
                    raise
                self.last_failure = shorten(redact(str(error)), 400)
        self.lost.add(trial.key)
        return None

    async def _once(self, trial: Trial) -> Run:
        key = trial.key
        run = entry.run if (entry := self.journal.entries.get(key)) else None
        if run and not run.awaits_judge:
            return run
        if run is None:
            run = await self._checked_run(trial)
            self.journal.put(key, JournalEntry(run=run))
        if run.awaits_judge:
            self.journal.put(key, JournalEntry(run=await self.scorer.finish(trial.task, run)))
        self._streak = 0
        self.on_run()
        return run

    async def _checked_run(self, trial: Trial) -> Run:
        try:
            async with _copy_of(trial.task.folder) as folder:
                trace = await self.agent(trial.prompt, trial.task.task, folder)
                return await self.scorer.check(trial.task, trace, folder)
        except OSError as error:
            raise StoreError(f"cannot write a run's temporary files: {error.strerror}; TMPDIR moves them") from error


def metered(agent: Agent, budget: Budget, name: str, prices: str = "") -> Agent:
    """For an agent whose own calls cannot be seen: a run is one call, expected to cost as much as the dearest yet."""
    settings = Settings(limits=Limits(prices=prices))  # the agent does not use our endpoint
    dearest: Usage | None = None
    alone = anyio.Lock()

    async def run(prompt: str, task: str, folder: Path | None) -> Trace:
        async with alone:
            if dearest is None and (budget.max_tokens, budget.max_dollars) != (None, None):
                return await counted(prompt, task, folder)  # nothing is known of the cost until one run has ended
        return await counted(prompt, task, folder)

    async def counted(prompt: str, task: str, folder: Path | None) -> Trace:
        nonlocal dearest
        expected = Usage(input_tokens=max(dearest.total if dearest else 0, estimate_tokens(prompt + task)))
        attempt = ModelAttempt(name, pricing.price_of(settings, name), expected)
        async with admitted(attempt, [budget]):
            trace = await agent(prompt, task, folder)
            attempt.price = pricing.price_of(settings, trace.model, name)
            if trace.usage.total:
                attempt.used(trace.usage)
        dearest = max(dearest or Usage(), trace.usage, key=lambda usage: usage.total)
        return trace

    return run


@asynccontextmanager
async def _copy_of(folder: str) -> AsyncIterator[Path | None]:
    if not folder:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="rto-task-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch, Path(folder).name)
        try:
            await anyio.to_thread.run_sync(lambda: shutil.copytree(folder, copy, symlinks=True))
        except OSError as error:
            raise InputError(f"cannot copy the task's folder {folder}: {shorten(str(error), 300)}") from error
        yield copy
