"""Have a model read a run window by window, and merge what it proves into the rules' result."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.analysis.score import rescore
from rto_mcp.core.errors import ModelError
from rto_mcp.core.findings import AnalysisResult, Pattern
from rto_mcp.core.prompts import render
from rto_mcp.core.redaction import redact, redacted
from rto_mcp.core.text import count, shorten
from rto_mcp.core.trace import Step, Trace
from rto_mcp.llm.base import Model, Request
from rto_mcp.llm.structured import UnusableReply, ask_with_reply
from rto_mcp.review.judge.quotes import verified
from rto_mcp.review.judge.verdict import SCHEMA, Verdict
from rto_mcp.review.judge.windows import Window, quoted, windows

HERE = Path(__file__).parent
UNKNOWN_CONTEXT = 16_384
LARGEST_WINDOW = 60_000
"""Tokens. Models overlook more in a longer text, even one that fits."""
PROMPT_TOKENS = 800
MAX_KNOWN = 10

_TOO_LONG = re.compile(r"HTTP 413|HTTP 400.*(?:context|too long|too large|too many tokens)", re.IGNORECASE)


async def judge(
    model: Model,
    trace: Trace,
    result: AnalysisResult,
    *,
    context_tokens: int = UNKNOWN_CONTEXT,
    max_tokens: int = 8192,
    thinking: bool = True,
    muted: Collection[str] = (),
    strict: bool = False,
) -> AnalysisResult:
    """A copy of `result` with the judge's verified findings.

    What it failed to read is named in a warning or, if `strict`, raises the model's error.
    """
    max_tokens = min(max_tokens, context_tokens // 4)
    masked = _with_final_response(redacted(trace))
    review = _Review(model, masked, result.model_copy(deep=True), max_tokens, thinking, muted, strict)
    await review.read_all(windows(masked, min(context_tokens - max_tokens - PROMPT_TOKENS, LARGEST_WINDOW)))
    return review.conclude()


def _with_final_response(trace: Trace) -> Trace:
    """A trace that was built by hand may have its answer in `final_response` alone."""
    if trace.format == "rto" and trace.final_response and not any(step.kind == "text" for step in trace.steps):
        trace.add(Step(kind="text", text=trace.final_response, turn=max((s.turn for s in trace.steps), default=0)))
    for number, step in enumerate(trace.steps):
        step.index = number
    return trace


@dataclass
class _Review:
    model: Model
    trace: Trace
    result: AnalysisResult
    max_tokens: int
    thinking: bool
    muted: Collection[str]
    strict: bool
    windows_read: int = 0
    dropped: int = 0
    critical_steps: list[int] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)

    async def read_all(self, waiting: list[Window]) -> None:
        partial = len(waiting) > 1
        while waiting:
            window = waiting.pop(0)
            try:
                await self._read(window, partial)
            except UnusableReply as error:
                self._missed([window], error)
            except ModelError as error:
                if not (_TOO_LONG.search(str(error)) and len(window.lines) > 1):
                    self._missed([window, *waiting], error)
                    return
                waiting[:0], partial = window.halves(), True

    def conclude(self) -> AnalysisResult:
        result = self.result
        if self.dropped:
            dropped = count(self.dropped, "finding")
            result.warnings.append(f"judge: dropped {dropped} with no quote found in the cited step, or no known type")
        if self.windows_read > 1:
            result.warnings.append(f"judge: read in {self.windows_read} windows; a fault that spans two may be missed")
        if self.windows_read:
            result.analyzer_thinking = redact("\n\n".join(filter(None, self.summaries)))
            result.critical_step = min(self.critical_steps, default=result.critical_step)
            rescore(result)
        return result

    async def _read(self, window: Window, partial: bool) -> None:
        lines = [line.text for line in (*window.reminders, *window.lines)]
        request = Request(
            system=render(HERE / "system.md"),
            messages=[render(HERE / "window.md", lines=lines, known=self._known(window), partial=partial)],
            json_schema=SCHEMA,
            max_tokens=self.max_tokens,
            thinking=self.thinking,
            temperature=None if self.thinking else 0,
        )
        verdict, reply = await ask_with_reply(self.model, request, Verdict)
        self.windows_read += 1
        self.summaries.append(reply.thinking)
        self.result.analyzer_model = reply.model or self.model.name
        self._take(verdict)

    def _known(self, window: Window) -> list[str]:
        steps, patterns = window.steps, self.result.patterns
        inside = [one for one in patterns if one.origin == "rule" and any(step in steps for step in one.steps)]
        return [
            f"- {one.type} at {one.steps[:5]}: {quoted(shorten(one.description, 160))}" for one in inside[:MAX_KNOWN]
        ]

    def _take(self, verdict: Verdict) -> None:
        for proposal in verdict.patterns:
            if (pattern := verified(proposal, self.trace.steps)) is None:
                self.dropped += 1
            elif pattern.type not in self.muted and not any(_repeats(pattern, one) for one in self.result.patterns):
                self.result.patterns.append(pattern)
        # The critical step needs evidence too: it must be one that a finding cites.
        if verdict.critical_step is not None and any(
            verdict.critical_step in one.steps for one in self.result.patterns
        ):
            self.critical_steps.append(verdict.critical_step)

    def _missed(self, missed: list[Window], error: ModelError) -> None:
        if self.strict:
            raise error
        steps = [number for window in missed for number in (*window.steps[:1], *window.steps[-1:])]
        where = f"steps {steps[0]}-{steps[-1]}" if steps else "the run's opening"
        self.result.warnings.append(f"judge failed on {where}, so only the rules' findings stand there: {error}")


def _repeats(new: Pattern, old: Pattern) -> bool:
    return new.type is old.type and set(new.steps) <= set(old.steps)
