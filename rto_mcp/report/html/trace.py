"""The page of one run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup, escape

from rto_mcp.analysis.facts import action_of
from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.redaction import redact_part
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step, Trace
from rto_mcp.report import wording
from rto_mcp.report.html.page import masked, render

PAGE_CHARACTERS = 8_000_000
"""Shared between the steps. One that is cited gets `LONGEST` whatever the length of the run."""
SHORTEST, LONGEST = 600, 40_000
BARS = 160
GROUP = 50
"""The browser lays out only the groups of steps that are in view."""

_TONES = ("thinking", "marker", "text", "tool", "failed", "user")
"""Where one bar of the timeline stands for several steps, it takes the last of these."""


@dataclass
class StepRow:
    anchor: str
    number: str
    tone: str
    title: str
    preview: str
    body: Markup
    findings: list[Pattern]
    children: list["StepRow"]


class Bar(NamedTuple):
    step: int
    tone: str


def trace_page(trace: Trace, result: AnalysisResult) -> str:
    problems = wording.worst_first(result.at_least(Severity.MEDIUM))
    hints = [pattern for pattern in result.patterns if pattern.severity is Severity.LOW]
    rows = list(_Rows(trace, result, problems).of(trace.steps))
    stride = -(-len(rows) // BARS) or 1
    return render(
        "trace.html",
        trace=trace,
        result=result,
        problems=problems,
        hints=hints,
        groups=[rows[start : start + GROUP] for start in range(0, len(rows), GROUP)],
        stride=stride,
        bars=[
            Bar(start, max((row.tone for row in rows[start : start + stride]), key=_TONES.index))
            for start in range(0, len(rows), stride)
        ],
    )


class _Rows:
    def __init__(self, trace: Trace, result: AnalysisResult, problems: list[Pattern]) -> None:
        self._cwd = trace.cwd.rstrip("/")
        self._limit = min(max(PAGE_CHARACTERS // (2 * _size(trace.steps) or 1), SHORTEST), LONGEST)
        self._findings: dict[str, list[Pattern]] = defaultdict(list)
        self._quotes: dict[str, list[str]] = defaultdict(list)
        for pattern in problems:
            inner = (f"{step}.{index}" for step in pattern.steps[:1] for index in pattern.agent_steps)
            for number in (*map(str, pattern.steps), *inner):
                self._findings[number].append(pattern)
                self._quotes[number] += pattern.evidence
        for claim in result.claims:
            self._quotes[str(claim.step)].append(claim.text)
            self._quotes[str(claim.evidence_step)].append(claim.evidence)

    def of(self, steps: Sequence[Step], parent: str = "") -> Iterator[StepRow]:
        for step in steps:
            number = f"{parent}{step.index}"
            quotes = self._quotes.get(number, [])
            own = step.model_copy(update={"subagent": None}) if step.subagent else step
            yield StepRow(
                anchor=f"step-{number}",
                number=number,
                tone="failed" if step.call and step.call.success is False else step.kind,
                title=wording.step_title(step),
                preview=self._preview(step),
                body=_marked(wording.step_body(own, LONGEST if quotes else self._limit), quotes),
                findings=self._findings.get(number, []),
                children=list(self.of(step.subagent.steps, f"{number}.")) if step.subagent else [],
            )

    def _preview(self, step: Step) -> str:
        action = action_of(step)
        text = redact_part(action.label if action else step.text, 0, 4000)
        return shorten(text.replace(f"{self._cwd}/", "") if self._cwd else text, 160)


def _size(steps: Sequence[Step]) -> int:
    return sum(1 + (_size(step.subagent.steps) if step.subagent else 0) for step in steps)


def _marked(text: str, quotes: list[str]) -> Markup:
    """The text, escaped, with the first place of each quote highlighted."""
    found = ((text.find(quote), len(quote)) for quote in {masked(quote).strip() for quote in quotes} if quote)
    parts, done = [], 0
    for start, length in sorted(found):
        if start >= done:
            parts += [escape(text[done:start]), Markup("<mark>%s</mark>") % text[start : start + length]]
            done = start + length
    return Markup().join([*parts, escape(text[done:])])


Row = StepRow  # its name in 0.1.0
