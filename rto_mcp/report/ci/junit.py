"""JUnit XML, with a test case for each run. It keeps to both Jenkins' schema and Ant's, which has no skipping."""

import re
import shutil
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import IO
from xml.etree.ElementTree import Element, SubElement, tostring

from rto_mcp import __version__
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import printable
from rto_mcp.report.ci.gate import PARTLY_READ, Gate
from rto_mcp.report.ci.places import shown_path

_NOT_XML = re.compile("[\ufffe\uffff]")


class JUnit:
    """The totals come first in the file, so the cases wait in `spool`."""

    def __init__(self, spool: IO[str], gate: Gate) -> None:
        self._spool, self._gate = spool, gate
        self._counts: Counter[str] = Counter()

    def add(self, result: AnalysisResult, number: int, lines: Mapping[int, int]) -> None:
        case = self._case(result.source or result.trace_id, number, result.outcome.task_id if result.outcome else "")
        if self._gate.fails(result):
            kind = "outcome" if self._gate.is_unsolved(result) else self._gate.findings(result)[0].name
            failure = SubElement(case, "failure", type=_text(kind), message=_text(self._gate.reason(result)))
            failure.text = _text(self._gate.proof(result))
        elif result.gaps:
            SubElement(case, "error", type="incomplete", message=_text(" ".join([PARTLY_READ, *result.gaps])))
        elif not (self._gate.severity or result.outcome):
            SubElement(case, "error", type="ungraded", message="The run has no known outcome.")
        self._keep(case)

    def add_unreadable(self, source: str, error: str) -> None:
        case = self._case(source)
        SubElement(case, "error", type="unreadable", message=_text(error))
        self._keep(case)

    def write(self, file: IO[str]) -> None:
        counts, now = self._counts, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S")
        file.write(
            '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>\n'
            f'<testsuite name="rto" package="rto" id="0" hostname="localhost" timestamp="{now}" time="0" '
            f'tests="{counts["testcase"]}" failures="{counts["failure"]}" errors="{counts["error"]}">\n'
            f'<properties><property name="version" value="{__version__}"/></properties>\n'
        )
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, file)
        file.write("<system-out/>\n<system-err/>\n</testsuite>\n</testsuites>\n")

    def _case(self, source: str, number: int = 0, task: str = "") -> Element:
        name = shown_path(source) + f"#{number}" * bool(number)
        return Element("testcase", name=_text(name), classname=_text(task or "rto"), time="0")

    def _keep(self, case: Element) -> None:
        self._counts.update(element.tag for element in case.iter())
        self._spool.write(tostring(case, encoding="unicode") + "\n")


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(redact(text)))
