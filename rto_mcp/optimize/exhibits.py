"""What the rewriter is shown of a run: its outline, how it came out, the cause, and a run of the task that passed."""

from collections.abc import Sequence
from dataclasses import dataclass

from rto_mcp.core.findings import AnalysisResult, Severity, Stats
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Trace
from rto_mcp.review.outline import Outline
from rto_mcp.review.siblings import beside

MOST_RUNS = 6
ROOM = 60_000
"""Characters for all the runs of one request, however much the model could take."""
LEAST_ROOM = 3000
"""Fewer runs are shown, rather than any in less."""


@dataclass(frozen=True)
class Exhibit:
    trace: Trace
    analysis: AnalysisResult
    failures: Sequence[str] = ()
    """What its checks, or its replay, said."""
    sibling: Trace | None = None
    """A run of the same task that passed."""

    def text(self, prompt: str, room: int) -> str:
        """`prompt` is shown already, so it is left out of the run."""
        passed = self._passed(room // 3)
        opening = "\n".join(self._cause())
        shown = _outline(self.trace, self.analysis, prompt, room - len(opening) - len(passed))
        return "\n".join(filter(None, [opening, shown, passed]))

    def _cause(self) -> list[str]:
        step = self.analysis.critical_step
        causes = [each for each in self.analysis.at_least(Severity.MEDIUM) if step in each.steps]
        why = f" {shorten(redact(causes[0].description), 600)}" if causes else ""
        return [] if step is None else [f"! Cause: the run went wrong at step {step}.{why}"]

    def _passed(self, room: int) -> str:
        if self.sibling is None:
            return ""
        shown = plain_outline(self.sibling.model_copy(update={"system_prompt": "", "tool_definitions": []}), room)
        return f"! A run of the same task that passed, to compare:\n{shown}"


def with_siblings(runs: Sequence[tuple[Trace, AnalysisResult]]) -> list[Exhibit]:
    """Each run that failed has beside it the most like it of those that passed its task."""
    exhibits = []
    for trace, analysis in runs:
        passed = (other for other, _ in runs if other.passed and other.task_id == trace.task_id)
        sibling, parting = (trace.passed is False and trace.task_id and beside(trace, passed)) or (None, None)
        told = analysis.model_copy(update={"sibling": parting}) if parting else analysis
        exhibits.append(Exhibit(trace, told, sibling=sibling))
    return exhibits


def plain_outline(trace: Trace, room: int) -> str:
    """With no findings in it."""
    blank = AnalysisResult(trace_id=trace.session_id, stats=Stats(steps=len(trace.steps)))
    return Outline(trace, blank).within(room)


def room_for(context_tokens: int, prompt: str) -> int:
    """Half of the context is left for the reply."""
    return max(LEAST_ROOM, min(ROOM, context_tokens * 3 // 2 - len(prompt)))


def _outline(trace: Trace, analysis: AnalysisResult, prompt: str, room: int) -> str:
    is_shown = redact(trace.system_prompt).strip() == redact(prompt).strip()
    header = trace.model_copy(update={"system_prompt": ""}) if is_shown else trace
    return Outline(header, analysis).within(max(room, LEAST_ROOM // 3))
