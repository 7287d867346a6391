"""Test whether one set of recorded runs did better than another."""

import os
from pathlib import Path

from rto_mcp.api.outcomes import Outcomes
from rto_mcp.api.scan import scan
from rto_mcp.api.scan.graded import compared
from rto_mcp.core.errors import InputError
from rto_mcp.history.outcomes.model import Named, RunComparison
from rto_mcp.history.outcomes.results import Graded
from rto_mcp.history.refresh import Progress
from rto_mcp.history.summary import Failure, Row


def compare_runs(
    before: Path | str,
    after: Path | str,
    outcomes: Outcomes | Path | str | None = None,
    progress: Progress | None = None,
) -> RunComparison:
    """Each is a folder, or a file of runs. No model is called."""
    sides = first, second = [Path(os.path.realpath(side)) for side in (before, after)]
    for given, side in zip((before, after), sides, strict=True):
        if not os.path.exists(side):  # noqa: PTH110  (Path.exists raises on a name that is too long)
            raise InputError(f"there is no folder or file {given}")
    if first.is_relative_to(second) or second.is_relative_to(first):
        raise InputError("name two separate folders; neither may lie inside the other")
    outcomes, graded, unreadable = Outcomes.of(outcomes), Graded(), Named()

    def take(item: Row | Failure) -> None:
        if isinstance(item, Failure):
            unreadable.add(item.source)
        else:
            graded.add(item)

    summary = scan(sides, outcomes=outcomes, each=take, progress=progress)
    comparison = compared(graded.runs, sides, outcomes)
    comparison.runs_without_outcome, comparison.unreadable = graded.unknown, unreadable
    if summary.outcomes:
        comparison.rows_without_run = summary.outcomes.rows_without_run
    return comparison
