"""A run as its user lived it: each request, with what came of it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from rto_mcp.core.findings import AnalysisResult, CheckRun, Correction, Pattern, UserRequest
from rto_mcp.core.text import count
from rto_mcp.core.trace import Trace
from rto_mcp.report.html.page import masked
from rto_mcp.report.html.steps import StepRow
from rto_mcp.report.wording import cut

GROUP = 50
"""The browser lays out only the groups of steps that are in view."""
EXCERPT = 700
EXCERPT_LINES = 6
MAX_CHECKS = 4
MAX_TOOLS = 5


@dataclass
class Touched:
    """A file, with the first step that changed it. Lines are counted where the calls show them."""

    step: str
    added: int = 0
    removed: int = 0


@dataclass
class Chapter:
    request: UserRequest
    rows: list[StepRow]
    asked: str
    answer: str
    findings: list[tuple[str, Pattern]] = field(default_factory=list)
    """Each with its anchor."""
    pushback: list[Correction] = field(default_factory=list)
    """What the user said against the work of this request."""
    is_rework: bool = False
    """It began with pushback."""

    @property
    def groups(self) -> list[list[StepRow]]:
        return [self.rows[start : start + GROUP] for start in range(0, len(self.rows), GROUP)]

    @property
    def files(self) -> dict[str, Touched]:
        files: dict[str, Touched] = {}
        for row in _with_subagents(self.rows):
            for change in row.changes if row.tone != "failed" else ():
                touched = files.setdefault(masked(change.path), Touched(row.number))
                touched.added, touched.removed = touched.added + change.added, touched.removed + change.removed
        return {path: files.get(path) or Touched(self._editing(path)) for path in self.request.files}

    @property
    def checks(self) -> list[CheckRun]:
        """Those that were left failing, and the last few."""
        checks = self.request.checks
        return [each for each in checks[:-MAX_CHECKS] if each.status == "failed"] + checks[-MAX_CHECKS:]

    @property
    def acts(self) -> list[StepRow]:
        return [row for row in self.rows if row.acts and row.tone != "failed"]

    @property
    def work(self) -> str:
        """`Read 12, Edit 3; 1 failed`."""
        tools = Counter(row.tool for row in self.rows if row.tool)
        listed = [f"{name[:40]} {times:,}" for name, times in tools.most_common(MAX_TOOLS)]
        listed += [count(len(tools) - MAX_TOOLS, "other tool")] * (len(tools) > MAX_TOOLS)
        failed = sum(row.tone == "failed" for row in self.rows)
        return ", ".join(listed) + f"; {failed:,} failed" * bool(failed)

    def _editing(self, path: str) -> str:
        name = path.rpartition("/")[2]
        return next((row.number for row in _with_subagents(self.rows) if row.tone == "edit" and name in row.given), "")


def chapters_of(
    trace: Trace, result: AnalysisResult, rows: Sequence[StepRow], findings: Iterable[tuple[str, Pattern]]
) -> list[Chapter]:
    """Steps before the first request go with it. A run with no request at all is one chapter."""
    if not rows:
        return []
    steps, places = {step.index: step for step in trace.steps}, {row.number: at for at, row in enumerate(rows)}
    requests = [each for each in result.requests if str(each.step) in places] or [
        UserRequest(step=trace.steps[0].index)
    ]
    starts = [0, *(places[str(each.step)] for each in requests[1:]), len(rows)]
    chapters = []
    for request, start, stop in zip(requests, starts, starts[1:], strict=False):
        asked = steps[request.step].text if steps[request.step].kind == "user" else trace.task
        answer = "" if request.answer_step is None else steps[request.answer_step].text
        chapters.append(Chapter(request, list(rows[start:stop]), _excerpt(asked), _excerpt(answer)))
    firsts = [each.step for each in requests]

    def holding(step: int) -> Chapter:
        return chapters[max(bisect_right(firsts, step) - 1, 0)]

    for anchor, pattern in findings:
        if pattern.steps:
            holding(pattern.steps[0]).findings.append((anchor, pattern))
    for each in result.corrections:
        holding(each.step - 1).pushback.append(each)
        holding(each.step).is_rework |= holding(each.step).request.step == each.step
    return chapters


def _excerpt(text: str) -> str:
    """The start of a message. It ends in `…` if there is more."""
    whole = "\n".join(line for line in cut(text, 40 * EXCERPT).splitlines() if line.strip())
    start = "\n".join(whole[:EXCERPT].split("\n")[:EXCERPT_LINES])
    return start if start == whole else f"{start.rstrip()} …"


def _with_subagents(rows: Iterable[StepRow]) -> Iterator[StepRow]:
    for row in rows:
        yield row
        yield from _with_subagents(row.children)
