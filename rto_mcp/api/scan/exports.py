"""Write a scan to a file, in the form that its name asks for."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rto_mcp.core import store
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import Severity
from rto_mcp.core.text import printable
from rto_mcp.history.summary import Failure, Row, Summary

SUFFIXES = (".html", ".htm", ".json", ".csv")
COLUMNS = list(
    """
    source trace_id format project model started_at overall_score critical_step findings rules steps tool_calls
    tool_errors tokens dollars copy_of error reviewed passed task_id trial
    """.split()  # noqa: SIM905
)


class Export:
    """Rows are written as they come, so that a million of them take no memory."""

    def __init__(self, path: Path, file: IO[str]) -> None:
        self._path, self._file = path, file
        self.wants_rows = path.suffix.lower() != ".json"
        self._table = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        self._page = None
        if path.suffix.lower() == ".csv":
            self._table.writeheader()
        elif self.wants_rows:
            from rto_mcp.api.scan.page import Page

            self._page = Page()

    def add(self, item: Row | Failure) -> None:
        if self._page:
            if isinstance(item, Row):
                self._page.add(item)
        elif self.wants_rows:
            self._table.writerow({name: _cell(value) for name, value in _flat(item).items()})

    def finish(self, summary: Summary) -> None:
        if self._path.suffix.lower() == ".json":
            self._file.write(json.dumps(store.document("scan", summary), indent=1) + "\n")
        elif self._page:
            self._file.write(self._page.text(summary))


@contextmanager
def exporting(path: Path) -> Iterator[Export]:
    """The file is replaced whole or not at all. A bad name or place is refused before the scan starts."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot tell what to write to {path}; end its name with .html, .json, .csv, .xml or .sarif")
    if path.suffix.lower() == ".json" and path.is_file() and not _is_summary(path):
        raise InputError(f"{path} exists and is not an earlier scan's summary; choose another name")
    store.require_writable(path)
    with store.replacing(path) as file:
        yield Export(path, file)


def _is_summary(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(40)
    return not start or b'"rto": "scan"' in start


def _flat(item: Row | Failure) -> dict[str, object]:
    if isinstance(item, Failure):
        return item.model_dump()
    findings = item.at_least(Severity.MEDIUM)
    rules = " ".join(sorted({pattern.rule for pattern in findings}))
    fields = item.model_dump(mode="json", include=set(COLUMNS))
    fields |= item.outcome.model_dump() if item.outcome else {}
    return {**fields, **item.stats.model_dump(), "findings": len(findings), "rules": rules}


def _cell(value: object) -> object:
    """Text that a spreadsheet will not run as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
