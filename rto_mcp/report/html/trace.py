"""The page of one run."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.trace import Trace
from rto_mcp.report import wording
from rto_mcp.report.html.chapters import chapters_of
from rto_mcp.report.html.marking import marked
from rto_mcp.report.html.page import render
from rto_mcp.report.html.steps import LONGEST, WORDS, StepRow, Steps
from rto_mcp.report.wording import cut
from rto_mcp.review.outline import system_text

PAGE_CHARACTERS = 4_000_000
"""Shared between the steps."""
BARS = 160
MAX_UNFOLDED = 300
"""The steps of a run's only request are shown at once, unless there are more than this."""
LONG_RUN = 1000
"""With more steps, the browser parses each group of them only when it is needed."""

_TONES = ("thinking", "marker", "text", "tool", "edit", "failed", "user")
"""Where one bar of the timeline stands for several steps, it shows and opens the first with the last of these."""


class Setting(NamedTuple):
    """Something that the agent was told before it began."""

    anchor: str
    title: str
    text: Markup


def trace_page(trace: Trace, result: AnalysisResult, instructions: Sequence[str] = ()) -> str:
    """`instructions` are those of the project, which are shown unless the run records its own."""
    if len({step.index for step in trace.steps}) < len(trace.steps):  # it was built by hand
        numbered = [step.model_copy(update={"index": index}) for index, step in enumerate(trace.steps)]
        trace = trace.model_copy(update={"steps": numbered})
    steps = Steps(trace.steps, result, trace.cwd, PAGE_CHARACTERS)
    rows, ranked = steps.rows(), wording.worst_first(result.patterns)
    told = {f"finding-{n}": each for n, each in enumerate(filter(_is_finding, ranked), 1)}
    leads = {f"lead-{n}": each for n, each in enumerate((each for each in ranked if not _is_finding(each)), 1)}
    dismissed = {f"dismissed-{n}": each for n, each in enumerate(result.review.dismissed if result.review else (), 1)}
    chapters, stride = chapters_of(trace, result, rows, (told | leads).items()), -(-len(rows) // BARS) or 1
    return render(
        "trace.html",
        trace=trace,
        result=result,
        steps=steps,
        told=told,
        leads=leads,
        dismissed=dismissed,
        chapters=chapters,
        is_unfolded=len(chapters) == 1 and len(rows) <= MAX_UNFOLDED,
        is_long=len(steps) > LONG_RUN,
        settings=_settings(trace, result, instructions),
        own_steps=[row for row, step in zip(rows, trace.steps, strict=True) if step.marker == "instructions"],
        stride=stride,
        bars=[_most_telling(rows[start : start + stride]) for start in range(0, len(rows), stride)],
    )


def _is_finding(pattern: Pattern) -> bool:
    return pattern.origin == "judge" or pattern.severity.at_least(Severity.MEDIUM)


def _most_telling(rows: Sequence[StepRow]) -> StepRow:
    return max(rows, key=lambda row: _TONES.index(row.tone))


def _settings(trace: Trace, result: AnalysisResult, instructions: Sequence[str]) -> list[Setting]:
    quotes = [quote for pattern in result.patterns for quote in pattern.evidence]
    texts = {"system": ("System prompt and tools", system_text(trace))}
    if not any(step.marker == "instructions" for step in trace.steps):
        texts |= {f"instructions-{n}": ("The project's instructions", text) for n, text in enumerate(instructions, 1)}
    return [
        Setting(anchor, title, marked(cut(text, WORDS * LONGEST), quotes))
        for anchor, (title, text) in texts.items()
        if text
    ]


Row = StepRow  # its name in 0.1.0
