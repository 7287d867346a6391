"""Rewrite a prompt from findings, without running anything. What comes out is untested."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from rto_mcp.api.analyze.judge import context_tokens
from rto_mcp.api.connection import Connected
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.sync import run_sync
from rto_mcp.core.trace import Trace
from rto_mcp.llm.base import REPLY_TOKENS
from rto_mcp.optimize.advice import advice_from, untested_edits
from rto_mcp.optimize.exhibits import room_for, with_siblings
from rto_mcp.optimize.results import OptimizationResult
from rto_mcp.optimize.rewriter import Rewrite, better_descriptions
from rto_mcp.optimize.scoring import Run
from rto_mcp.optimize.suite import Task
from rto_mcp.optimize.vetting import Bounds


class PromptOptimizer(Connected):
    """With no model, the findings' own advice is added to the prompt."""

    max_prompt_growth = 5.0
    locked: Sequence[str] = ()
    """Passages that a rewrite must keep word for word."""

    def optimize(
        self, original_prompt: str, analysis: AnalysisResult, trace: Trace | None = None, max_tokens: int = REPLY_TOKENS
    ) -> OptimizationResult:
        """A rewrite that is rejected leaves the prompt as it was, and `rejected` says why."""
        return self._rewrite(original_prompt, [analysis], [trace] if trace else [], max_tokens)

    def optimize_iterative(
        self, original_prompt: str, analyses: Sequence[AnalysisResult], traces: Sequence[Trace]
    ) -> OptimizationResult:
        """One rewrite for the findings of several runs."""
        return self._rewrite(original_prompt, analyses, traces, REPLY_TOKENS)

    def suggest_tool_improvements(
        self, tools: Sequence[dict[str, Any]], analysis: AnalysisResult, trace: Trace
    ) -> dict[str, str]:
        """New descriptions by tool name. Empty unless a tool was misunderstood or misused."""
        return run_sync(better_descriptions, self._model, tools, self._run(analysis, trace))

    def _rewrite(
        self, prompt: str, analyses: Sequence[AnalysisResult], traces: Sequence[Trace], max_tokens: int
    ) -> OptimizationResult:
        if self._model is None:
            return untested_edits(prompt, advice_from(analyses, traces))
        runs = [self._run(*pair) for pair in zip_longest(analyses, traces[: len(analyses)])]
        tasks = [Task(task=run.task) for run in runs if run.task.strip()]
        bounds = Bounds.of(prompt, self.max_prompt_growth, self.locked, tasks)
        exhibits = with_siblings([(run.trace, run.findings()) for run in runs])
        rewrite = Rewrite(prompt, exhibits, bounds, room_for(context_tokens(self.settings), prompt))
        return rewrite.read(run_sync(self._model.complete, rewrite.request(max_tokens=max_tokens)))

    def _run(self, analysis: AnalysisResult, trace: Trace | None) -> Run:
        run = Run(task=trace.task if trace else "", trace=trace or Trace(), analysis=analysis)
        return self.settings.without_key(run)
