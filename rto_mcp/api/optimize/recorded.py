"""Past runs as optimising reads them, and the brief that a rewriter gets of them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.api import sources
from rto_mcp.api.analyze import Terms, analyze_loaded
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.outcomes import run_name
from rto_mcp.core.redaction import redact
from rto_mcp.core.settings import project_checks
from rto_mcp.core.text import count
from rto_mcp.core.trace import Trace
from rto_mcp.optimize.exhibits import ROOM
from rto_mcp.optimize.replay.choosing import by_session
from rto_mcp.optimize.replay.conversation import Placing
from rto_mcp.optimize.replay.moments import Recorded
from rto_mcp.optimize.rewriter import Rewrite
from rto_mcp.optimize.suite import Task
from rto_mcp.optimize.vetting import Bounds
from rto_mcp.review.outline.head import has_stock_prompt

MOST_RUNS = 2000
"""They are all held in memory."""


@dataclass
class Sessions:
    runs: list[Recorded]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, names: Sequence[str], access: Access, outcome_files: Sequence[Path | str] = ()) -> "Sessions":
        """Each run with its outcome, its stored review and the checks of its project."""
        outcomes, problems = Outcomes(outcome_files, access), list[str]()
        files = dict.fromkeys(file for name in names for file in sources.expand(name, access))
        wanted = [file for file in files if os.path.realpath(file) not in outcomes.table.files]
        traces = {run_name(each.source, each.number): each for each in _loaded(wanted, access, problems)}
        if not traces:
            raise InputError(problems[0] if problems else "there is no run to read")
        root = os.path.commonpath([Path(each.source).absolute().parent for each in traces.values()])
        runs = [
            _recorded(name.removeprefix(root).lstrip("/\\"), each, outcomes, access) for name, each in traces.items()
        ]
        notes = [f"Passed over {count(len(problems), 'file')}, such as {problems[0]}"] if problems else []
        if outcome_files and (unknown := [run.name for run in runs if run.trace.passed is None]):
            notes.append(f"The outcomes have no row for {count(len(unknown), 'run')}, such as {unknown[0]}.")
        return cls(runs, notes)

    def placing(self, prompt: str | None, beside: bool | None = None) -> Placing:
        """By default the prompt is the runs' own system prompt. If they share none, it is lines to add to theirs."""
        own = {"" if has_stock_prompt(run.trace) else redact(run.trace.system_prompt).strip() for run in self.runs}
        if prompt is None:
            shared = own.pop() if len(own) == 1 and not beside else ""
            return Placing(shared, beside=not shared)
        is_instruction = any(map(Placing(prompt, beside=True).replaces, self._instructions()))
        return Placing(prompt, beside=(is_instruction or not any(own)) if beside is None else beside)

    def rewrite(self, prompt: str, room: int = ROOM) -> Rewrite:
        """The brief on the runs that failed or have a finding: one of each session first, and the gravest first."""
        ranked = [
            (place, _lightness(run), run)
            for runs in by_session(self.runs).values()
            for place, run in enumerate(sorted(runs, key=_lightness))
            if run.findings or run.trace.passed is False
        ]
        shown = [run for *_, run in sorted(ranked, key=lambda each: each[:2])]
        tasks = [Task(task=run.trace.task) for run in shown if run.trace.task.strip()]
        return Rewrite(prompt, [run.exhibit() for run in shown], Bounds.of(prompt, tasks=tasks), room)

    def _instructions(self) -> Iterator[str]:
        for run in self.runs:
            yield from run.instructions
            yield from (step.text for step in run.trace.steps if step.marker == "instructions")


def _lightness(run: Recorded) -> int:
    return -max((each.severity.rank for each in run.findings), default=-1)


def _loaded(files: Sequence[str], access: Access, problems: list[str]) -> Iterator[Trace]:
    number = 0
    for file in files:
        try:
            if number >= MOST_RUNS:
                raise InputError(f"{file}, which is beyond the first {MOST_RUNS:,} runs")
            if sources.large_session(file, access):
                raise InputError(f"{file}, which is too large to hold")
            traces = sources.load_traces(file, access)
        except InputError as error:
            problems.append(str(error))
            continue
        number += len(traces)
        yield from traces


def _recorded(name: str, trace: Trace, outcomes: Outcomes, access: Access) -> Recorded:
    terms, folder = Terms.of(outcomes.graded(trace), access), Path(trace.cwd)
    is_here = folder.is_absolute() and sources.is_folder(trace.cwd, access)
    checks = project_checks(folder if is_here else access.project)
    sibling = outcomes.sibling(trace)
    return Recorded(
        name=name or trace.session_id,
        trace=trace,
        analysis=analyze_loaded(trace, access, outcomes=outcomes),
        instructions=terms.instructions,
        muted=terms.muted,
        checks=checks.entries,
        root=checks.root if is_here else "",
        sibling=sibling[0] if sibling else None,
    )
