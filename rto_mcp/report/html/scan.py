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
from rto_mcp.report.html.marking import marked
from rto_mcp.report.html.page import masked, render
from rto_mcp.report.html.steps import Steps
from rto_mcp.report.html.trace import Setting

MAX_PERIODS = 60
MAX_SHOWN = 6
"""Of a run's findings, and of its pushback."""
MAX_LEADS = 3
RUN_CHARACTERS = 12_000
AROUND_A_QUOTE = 600


@dataclass
class ListedRun:
    """A run on the page, with the steps that prove what is said of it."""

    row: Row
    title: str = ""
    steps: Sequence[Step] = ()
    cwd: str = ""
    policy: Sequence[str] = ()
    """What the agent was told before it began."""

    @property
    def name(self) -> str:
        return run_name(self.row.source, self.row.number)

    @property
    def file(self) -> str:
        return PurePath(self.name).name

    @property
    def problems(self) -> list[Pattern]:
        return wording.worst_first(self.row.at_least(Severity.MEDIUM))

    @property
    def leads(self) -> list[Pattern]:
        return [pattern for pattern in self.row.patterns if pattern.severity == Severity.LOW]

    @property
    def shown(self) -> list[Pattern]:
        return [*self.problems[:MAX_SHOWN], *self.leads[:MAX_LEADS]]

    @property
    def reviews_quotes(self) -> list[str]:
        return [quote for pattern in self.shown if pattern.origin == "judge" for quote in pattern.evidence]

    def settings(self, at: str) -> list[Setting]:
        """The passages of the policy that a review quotes. `at` begins their anchors."""
        texts, passages = [masked(text) for text in self.policy], []
        for quote in dict.fromkeys(masked(quote).strip() for quote in self.reviews_quotes):
            for before, _, after in [text.partition(quote) for text in texts if quote in text][:1]:
                opening, ending = "…" * (len(before) > AROUND_A_QUOTE), "…" * (len(after) > AROUND_A_QUOTE)
                passage = f"{opening}{before[-AROUND_A_QUOTE:]}{quote}{after[:AROUND_A_QUOTE]}{ending}"
                passages.append(marked(passage, [quote]))
        return [Setting(f"{at}policy-{n}", "From the policy", text) for n, text in enumerate(passages, 1)]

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
        most_leads=MAX_LEADS,
    )
