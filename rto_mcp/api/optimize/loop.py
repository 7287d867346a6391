"""The optimiser as a class, for programs."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.api.analyze.judge import diagnose
from rto_mcp.api.capture import Tools
from rto_mcp.api.connection import Connected
from rto_mcp.api.optimize import Study
from rto_mcp.api.optimize.agent import Subject
from rto_mcp.api.optimize.recorded import Sessions
from rto_mcp.api.optimize.replay import Replay
from rto_mcp.capture.tools import Executor, FunctionTools
from rto_mcp.core.access import Access
from rto_mcp.core.errors import ModelError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.sync import run_sync
from rto_mcp.core.trace import Trace
from rto_mcp.llm.base import Model
from rto_mcp.llm.budget import Budget
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.experiment import Observer
from rto_mcp.optimize.programs import Program
from rto_mcp.optimize.replay.choosing import FAULTS
from rto_mcp.optimize.results import Comparison, LoopIteration, LoopResult
from rto_mcp.optimize.suite import Task
from rto_mcp.optimize.suite_file import Warn, given_suite, read_suite
from rto_mcp.report.optimization import iteration_line, outcome_lines

Suite = str | Task | dict[str, Any] | PathLike[str] | Iterable[str | Task | dict[str, Any]]
"""One task, several, or the `Path` of a suite's file."""

logger = logging.getLogger(__name__)


class OptimizationLoop(Connected):
    """`agent` replaces our own loop with a function `(prompt, task)`, or with a command."""

    def __init__(
        self,
        config: LoopConfig | None = None,
        api_key: str | None = None,
        base_url: str | None = None,
        model: str | Model | None = None,
        *,
        provider: str | None = None,
        agent: Callable[..., Any] | str | Sequence[str] | None = None,
    ) -> None:
        super().__init__(api_key, base_url, model, provider=provider)
        self.config = config or LoopConfig()
        own = agent if agent is None or callable(agent) else Program.parse(agent, Path.cwd())
        self._subject = Subject(self.settings, own=own, model=None if isinstance(model, str) else model)

    def run(
        self,
        task: Suite,
        initial_prompt: str,
        tools: Tools = None,
        tool_executor: Executor | None = None,
        on_iteration: Callable[[LoopIteration], object] | None = None,
    ) -> LoopResult:
        """Search, then prove. Raises `ModelError` if an outage left not even one iteration."""
        return self._optimize(self._study(initial_prompt, task, self._with(tools, tool_executor)), on_iteration)

    def replay(
        self,
        sessions: str | PathLike[str] | Iterable[str | PathLike[str]],
        prompt: str | None = None,
        candidate: str | None = None,
        *,
        outcomes: str | PathLike[str] | None = None,
        tools: Tools = None,
        beside: bool | None = None,
        faults: int = FAULTS,
    ) -> LoopResult:
        """The same on moments of past runs, as `rto optimize --replay`. A `candidate` is tested, with no search."""
        names = [sessions] if isinstance(sessions, str | PathLike) else sessions
        read = Sessions.read([*map(str, names)], Access(), [str(outcomes)] if outcomes else [])
        subject = self._with(tools, None)
        return self._optimize(Replay.of(read, read.placing(prompt, beside), subject, self.config, candidate, faults))

    def _optimize(self, study: Study, on_iteration: Callable[[LoopIteration], object] | None = None) -> LoopResult:
        teller = _Teller(self.config.verbose, on_iteration)
        result = run_sync(study.optimize, teller)
        if result.status == "outage" and not result.iterations:
            raise ModelError(result.warnings[-1])
        teller.tell(*outcome_lines(result))
        return result

    def compare(
        self, first: str, second: str, tasks: Suite, tools: Tools = None, tool_executor: Executor | None = None
    ) -> Comparison:
        """The proof alone: is the second prompt better than the first?"""
        study = self._study(first, tasks, self._with(tools, tool_executor), second)
        return run_sync(study.compare, _Teller(self.config.verbose))

    def run_single(
        self, task: str, prompt: str, tools: Tools = None, tool_executor: Executor | None = None
    ) -> tuple[Trace, AnalysisResult]:
        """One run and its analysis, with no rewrite."""

        async def once() -> tuple[Trace, AnalysisResult]:
            async with self._with(tools, tool_executor).agent(self._model, Budget(), self.config) as agent:
                trace = await agent(prompt, task, None)
            if self._model is None:
                return trace, analyze_loaded(trace)
            return trace, await diagnose(self.settings, trace, model=self._model)

        return run_sync(once)

    def _study(self, prompt: str, suite: Suite, subject: Subject, rival: str | None = None) -> Study:
        notes: list[str] = []
        return Study(prompt, _tasks(suite, notes.append), subject, self.config, rival, notes=notes)

    def _with(self, tools: Tools, executor: Executor | None) -> Subject:
        return replace(self._subject, toolbox=FunctionTools(tools, executor))


def run_quick_optimization(
    task: str, initial_prompt: str, tools: Tools = None, tool_executor: Executor | None = None, max_iterations: int = 3
) -> str:
    """The recommended prompt: the initial one, unless a rewrite was proven better."""
    loop = OptimizationLoop(LoopConfig(max_iterations=max_iterations))
    return loop.run(task, initial_prompt, tools, tool_executor).final_prompt


def _tasks(suite: Suite, warn: Warn) -> list[Task]:
    if isinstance(suite, PathLike):
        return read_suite(Path(suite), Access(), warn=warn)
    return given_suite([suite] if isinstance(suite, str | Task | dict) else suite, warn=warn)


@dataclass
class _Teller(Observer):
    """`verbose` asks for progress on stderr. Otherwise it goes to the log."""

    verbose: bool
    on_iteration: Callable[[LoopIteration], object] | None = None

    def tell(self, *lines: str) -> None:
        (sys.stderr.write if self.verbose else logger.info)("".join(f"{line}\n" for line in lines))

    def warning(self, message: str) -> None:
        self.tell(f"Warning: {message}")

    def iteration(self, iteration: LoopIteration) -> None:
        self.tell(iteration_line(iteration))
        if self.on_iteration:
            self.on_iteration(iteration)
