"""Gate a build on runs, and write the files that CI systems read."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rto_mcp.core import store
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.text import count
from rto_mcp.report.ci import Gate, JUnit, Sarif


class Build:
    """Takes runs one at a time. `fail_on` holds the values of `--fail-on`."""

    def __init__(self, fail_on: Sequence[str], reports: Sequence[JUnit | Sarif]) -> None:
        self._gate, self._reports = Gate.of(fail_on) if fail_on else Gate(None, outcome=False), reports
        self.is_wanted = bool(fail_on or reports)
        self.runs = self.failed = self.graded = 0

    def add(self, result: AnalysisResult, number: int = 0, lines: Mapping[int, int] | None = None) -> None:
        self.runs += 1
        self.failed += self._gate.fails(result)
        self.graded += result.outcome is not None
        for report in self._reports:
            report.add(result, number, lines or {})

    def add_unreadable(self, source: str, error: str) -> None:
        for report in self._reports:
            report.add_unreadable(source, error)

    def status(self) -> int:
        """A gate on outcomes that are not there would always pass, so it is an error."""
        if self._gate.outcome and not self.graded:
            runs = count(self.runs, "run")
            raise InputError(f"--fail-on failed found no outcome in {runs}; give them with --outcomes FILE")
        return int(self.failed > 0)


def is_for_ci(path: Path) -> bool:
    return path.name.lower().removesuffix(".json").endswith(".sarif") or path.suffix.lower() == ".xml"


@contextmanager
def building(fail_on: Sequence[str] = (), outputs: Sequence[Path] = ()) -> Iterator[Build]:
    """Those of `outputs` that are JUnit or SARIF files are written at the end, each whole or not at all."""
    reports: dict[Path, JUnit | Sarif] = {}
    with ExitStack() as stack:
        for path in filter(is_for_ci, outputs):
            store.require_writable(path)
            spool = stack.enter_context(tempfile.SpooledTemporaryFile(2**20, "w+", encoding="utf-8", newline=""))
            reports[path] = (JUnit if path.suffix.lower() == ".xml" else Sarif)(spool, Gate.of(fail_on))
        yield Build(fail_on, [*reports.values()])
        for path, report in reports.items():
            with store.replacing(path) as file:
                report.write(file)
