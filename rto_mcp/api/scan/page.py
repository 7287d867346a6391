"""Gather the runs for a scan's page, and read the steps that are their proof."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from rto_mcp.api import sources
from rto_mcp.api.analyze import Terms
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.selection import Selection
from rto_mcp.core.trace import Step, Trace
from rto_mcp.history.summary import Row, Summary
from rto_mcp.report.html.scan import MAX_SHOWN, ListedRun, scan_page
from rto_mcp.review.outline import system_text

MAX_RUNS = 1000
MAX_READ = 200
"""The runs whose steps are put on the page. The others have only their findings' quotes."""
STEPS_OF_A_FINDING = 6


class Page:
    """Takes a scan's rows one at a time, and keeps those in which most went wrong."""

    def __init__(self) -> None:
        self._runs: list[ListedRun] = []
        self._seen = 0
        self._load = lru_cache(maxsize=1)(sources.load_traces)

    def add(self, row: Row) -> None:
        if row.stats.steps:
            self._seen += 1
            title = row.requests[0].text if row.requests else ""
            self._runs.append(ListedRun(row.model_copy(update={"requests": row.requests[-1:], "claims": []}), title))
        if len(self._runs) >= 2 * MAX_RUNS:
            self._trim()

    def text(self, summary: Summary) -> str:
        self._trim()
        wanted: dict[int, set[int]] = defaultdict(set)
        for evidence in (evidence for lesson in summary.lessons for evidence in lesson.evidence):
            for at in (at for at, run in enumerate(self._runs) if run.holds(evidence)):
                wanted[at].add(evidence.step)
        for at, run in sorted(enumerate(self._runs), key=lambda each: _has_only_leads(each[1])):
            if cited := set(_cited(run)):
                wanted[at] |= cited
        for at in sorted([*wanted][:MAX_READ], key=lambda at: self._runs[at].row.source):
            with suppress(InputError):  # the file has changed since it was scanned
                header, steps = self._read(run := self._runs[at], wanted[at])
                run.cwd, run.steps = header.cwd, [*_lean(steps, run)]
                run.policy = _policy(header) if run.reviews_quotes else ()
        return scan_page(summary, self._runs, self._seen - len(self._runs))

    def _trim(self) -> None:
        self._runs = sorted(self._runs, key=_concern)[:MAX_RUNS]

    def _read(self, run: ListedRun, wanted: set[int]) -> tuple[Trace, list[Step]]:
        if not run.row.number:
            return sources.pick_steps(run.name, Selection(tuple(range(step, step + 1) for step in wanted)))
        trace = next((each for each in self._load(run.row.source) if each.number == run.row.number), Trace())
        return trace, [step for step in trace.steps if step.index in wanted]


def _concern(run: ListedRun) -> tuple[bool, float, int, bool]:
    row = run.row
    return not row.outcome or bool(row.outcome.passed), row.overall_score, -len(row.corrections), not row.sibling


def _has_only_leads(run: ListedRun) -> bool:
    return not (run.problems or run.row.corrections or run.row.sibling)


def _policy(trace: Trace) -> list[str]:
    recorded = (step.text for step in trace.steps if step.marker == "instructions")
    return [system_text(trace), *recorded, *Terms.of(trace, Access()).instructions]


def _cited(run: ListedRun) -> Iterator[int]:
    row = run.row
    for pattern in run.shown:
        yield from (*pattern.steps[: STEPS_OF_A_FINDING - 1], *pattern.steps[-1:])
    for each in row.corrections[:MAX_SHOWN]:
        yield from (step for step in (each.disputed_step, each.step) if step is not None)
    if row.sibling:
        yield from (move.step for move in row.sibling.only_here)


def _lean(steps: list[Step], run: ListedRun) -> Iterator[Step]:
    """A subagent's steps are kept only where a finding lies among them."""
    inside = {step for pattern in run.shown if pattern.agent for step in pattern.steps}
    return (step if step.index in inside else step.model_copy(update={"subagent": None}) for step in steps)
