"""The page of a scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from rto_mcp.core.findings import Pattern, Severity
from rto_mcp.core.outcomes import run_name
from rto_mcp.core.trace import Step
from rto_mcp.history.lessons import Evidence
from rto_mcp.history.summary import Row, Summary
from rto_mcp.report import wording
from rto_mcp.report.html.page import render
from rto_mcp.report.html.steps import Steps

MAX_PERIODS = 60
MAX_SHOWN = 6
"""Of a run's findings, and of its pushback."""
RUN_CHARACTERS = 12_000


@dataclass
class ListedRun:
    """A run on the page, with the steps that prove what is said of it."""

    row: Row
    title: str = ""
    steps: Sequence[Step] = ()
    cwd: str = ""

    @property
    def name(self) -> str:
        return run_name(self.row.source, self.row.number)

    @property
    def file(self) -> str:
        return PurePath(self.name).name

    @property
    def problems(self) -> list[Pattern]:
        return wording.worst_first(self.row.at_least(Severity.MEDIUM))

    def holds(self, evidence: Evidence) -> bool:
        return evidence.source in (self.row.source, self.name) and evidence.trace_id == self.row.trace_id


class _Runs:
    """Finds the anchor of a run."""

    def __init__(self, runs: Sequence[ListedRun]) -> None:
        self.listed = {f"run-{number}": run for number, run in enumerate(runs, 1)}
        self.steps = {at: Steps(run.steps, run.row, run.cwd, RUN_CHARACTERS, 4) for at, run in self.listed.items()}
        self._named = {run.name: anchor for anchor, run in self.listed.items()}

    def named(self, name: str) -> str:
        return self._named.get(name, "")

    def proving(self, evidence: Evidence) -> str:
        """The anchor of its step or, if the page does not hold that, of its run."""
        anchor = next((anchor for anchor, run in self.listed.items() if run.holds(evidence)), "")
        return f"{anchor}-step-{evidence.step}" if anchor and evidence.step in self.steps[anchor] else anchor

    def showing(self, name: str) -> list[str]:
        return [anchor for anchor, run in self.listed.items() if any(each.name == name for each in run.problems)]


def scan_page(summary: Summary, runs: Sequence[ListedRun] = (), left_out: int = 0) -> str:
    """`left_out` counts the runs that are not among `runs`."""
    trend = summary.trend[-MAX_PERIODS:]
    return render(
        "scan.html",
        summary=summary,
        trend=trend,
        slots={each.start: n for n, each in enumerate(trend)},
        runs=_Runs(runs),
        left_out=left_out,
        most=MAX_SHOWN,
    )
