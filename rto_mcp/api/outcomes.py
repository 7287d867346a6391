"""Give a run its outcome and, if it failed, a run that passed the same task."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from rto_mcp.api import sources
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.outcomes import Grade, Sibling
from rto_mcp.core.trace import Trace
from rto_mcp.history.outcomes.table import Table
from rto_mcp.readers import find
from rto_mcp.review.siblings import beside

MAX_SIBLINGS = 4
"""The passed runs among which the one most like the failed run is chosen."""
MAX_NEIGHBOURS = 40
"""The files beside a run, nearest by name, that are read for runs which record their own outcome."""
NEIGHBOUR_BYTES = 32 * 2**20

Run = tuple[str, int]
"""A file, and the run's number if it holds several."""


class Outcomes:
    """`files` are outcomes files. With none, a run has only the outcome that it records itself."""

    def __init__(self, files: Iterable[Path | str] = (), access: Access | None = None) -> None:
        self._access = access or Access()
        self.table = Table(map(self._access.check, files))
        self._load = lru_cache(maxsize=2 * MAX_SIBLINGS)(partial(sources.load_traces, access=self._access))
        self._passed: dict[str, dict[Run, None]] = defaultdict(dict)
        self._listing = lru_cache(maxsize=1)(_files_in)
        self._seen: set[str] = set()
        self._listed = {row.grade.task_id for row in self.table.rows if row.path}
        for row in self.table.rows:
            if row.path and row.grade.passed:
                self._passed[row.grade.task_id][row.path, row.number] = None

    @classmethod
    def of(cls, given: "Outcomes | Path | str | None", access: Access | None = None) -> "Outcomes":
        return given if isinstance(given, Outcomes) else cls([given] if given else [], access)

    def graded(self, trace: Trace) -> Trace:
        """The same trace, with `passed`, `reward`, `task_id` and `trial` as its row gives them."""
        return self.table.grade(trace.source, trace.number, Grade.of(trace)).put_on(trace)

    def know(self, path: str, number: int, grade: Grade) -> None:
        """Take note of a run that was read elsewhere, as by a scan."""
        self._seen.add(path)
        if grade.passed and grade.task_id:
            self._passed[grade.task_id][path, number] = None

    def sibling(self, trace: Trace) -> tuple[Trace, Sibling] | None:
        """For a failed run, the passed run of its task that is most like it, and where their actions part."""
        if self.graded(trace).passed is not False or not trace.task_id:
            return None
        if not (self._passed[trace.task_id] or trace.task_id in self._listed):
            self._look_around(trace.source)
        runs = (self.run(*run) for run in [*self._passed[trace.task_id]][:MAX_SIBLINGS])
        return beside(trace, (run for run in runs if run and run.passed and run.task_id == trace.task_id))

    def told(self, trace: Trace, result: AnalysisResult, *, compare: bool = True) -> AnalysisResult:
        """The same result, with the run's outcome and, if `compare`, its sibling."""
        grade = Grade.of(self.graded(trace))
        result.outcome = None if grade.passed is None else grade
        if compare and (found := self.sibling(trace)):
            result.sibling = found[1]
        if self.table.rows and grade.passed is None:
            result.warnings.append("the outcomes file gives no outcome for this run; its paths start from its folder")
        return result

    def run(self, path: str, number: int) -> Trace | None:
        """None if it cannot be read, or is too large to hold."""
        return next((trace for trace in self._runs(path) if trace.number in (number, 0)), None)

    def _runs(self, path: str) -> list[Trace]:
        traces = []
        with suppress(InputError):
            if not sources.large_session(path, self._access):
                traces = self._load(path)
        return [*map(self.graded, traces)]

    def _look_around(self, source: str) -> None:
        """Read the file itself, and then the others of its kind that are nearest to it in its folder."""
        if not os.path.isfile(own := Path(os.path.realpath(source))):  # noqa: PTH113
            return
        files, room = self._listing(own.parent, own.suffix), NEIGHBOUR_BYTES
        place = bisect_left(files, own)
        near = range(max(place - MAX_NEIGHBOURS // 2, 0), min(place + MAX_NEIGHBOURS // 2 + 1, len(files)))
        for file in (files[at] for at in sorted(near, key=lambda at: abs(at - place))):
            if (path := os.path.realpath(file)) in self._seen or self.table.is_own(path):
                continue
            if file == own or (room := room - find.stamp(file)[1]) >= 0:
                self._seen.add(path)
                for trace in self._runs(path):
                    self.know(path, trace.number, Grade.of(trace))


def _files_in(folder: Path, suffix: str) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in folder.iterdir() if path.suffix == suffix and path.is_file())
    return []
