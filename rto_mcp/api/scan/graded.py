"""The outcomes of a scan, and the exact test of one set of recorded runs against another."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from rto_mcp.api.outcomes import MAX_SIBLINGS, Outcomes
from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import redact
from rto_mcp.core.statistics import paired_test
from rto_mcp.core.text import shorten
from rto_mcp.history.outcomes.model import MAX_NAMED, FailedRun, Named, Results, RunComparison, TaskChange
from rto_mcp.history.outcomes.results import Graded, GradedRun
from rto_mcp.history.summary import Row
from rto_mcp.review.siblings import beside


def results_of(rows: Iterable[Row], outcomes: Outcomes) -> Results:
    graded = Graded()
    for row in rows:
        graded.add(row)
    passed: dict[str, list[GradedRun]] = defaultdict(list)
    for run in graded.runs:
        outcomes.know(run.path, run.number, run.grade)
        passed[run.task] += [run] * bool(run.grade.passed)
    results = graded.results()
    results.failed_runs = [_failed(run, passed[run.task], outcomes) for run in graded.failed()[:MAX_NAMED]]
    results.rows_without_run = _named(redact(row.name) for row in outcomes.table.unclaimed())
    return results


def compared(runs: Sequence[GradedRun], sides: Sequence[Path], outcomes: Outcomes) -> RunComparison:
    """Each task counts once. It has as many runs on both sides, for only then is the test exact."""
    first, second = (_by_task(runs, side) for side in sides)
    if not (shared := [task for task in first if task in second]):
        examples = (
            f"{side} has {shorten(next(iter(its)), 60)!r}" for side, its in zip(sides, (first, second), strict=True)
        )
        raise InputError(f"the two sets share no task ({', and '.join(examples)}); give the runs a `task_id`")
    pairs = {task: list(zip(first[task], second[task], strict=False)) for task in shared}
    tasks = [_change(task, both) for task, both in pairs.items()]
    worse = sorted((each for each in tasks if each.after < each.before), key=lambda each: each.after - each.before)
    for each in worse[:MAX_NAMED]:
        failed = next(run for _, run in pairs[each.task] if not run.grade.passed)
        each.failed_run = _failed(failed, [run for run in first[each.task] if run.grade.passed], outcomes)
    return RunComparison(
        **vars(paired_test([(each.after - each.before) / 100 for each in tasks])),
        before=round(fmean(each.before for each in tasks), 2),
        after=round(fmean(each.after for each in tasks), 2),
        wins=sum(each.after > each.before for each in tasks),
        losses=len(worse),
        tasks=tasks,
        worse_tasks=worse,
        only_before=_named(task for task in first if task not in second),
        only_after=_named(task for task in second if task not in first),
        runs_left_out=sum(abs(len(first[task]) - len(second[task])) for task in shared),
    )


def _by_task(runs: Iterable[GradedRun], side: Path) -> dict[str, list[GradedRun]]:
    """Runs that name no task are paired by their paths within the two folders."""
    tasks = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.grade.trial or 0, run.path, run.number)):
        if Path(run.path).is_relative_to(side):
            tasks[run.grade.task_id or run.name.removeprefix(str(side)).lstrip(os.sep)].append(run)
    if not tasks:
        raise InputError(f"no run in {side} has a known outcome; give them with --outcomes FILE")
    return dict(tasks)


def _change(task: str, pairs: Sequence[tuple[GradedRun, GradedRun]]) -> TaskChange:
    before, after = (100 * fmean(bool(run.grade.passed) for run in side) for side in zip(*pairs, strict=True))
    return TaskChange(task=task, before=before, after=after, runs=len(pairs))


def _failed(run: GradedRun, passed: Sequence[GradedRun], outcomes: Outcomes) -> FailedRun:
    others = filter(None, (outcomes.run(each.path, each.number) for each in passed[:MAX_SIBLINGS]))
    trace = outcomes.run(run.path, run.number) if passed else None
    found = beside(trace, others) if trace else None
    return FailedRun(
        source=run.name, task_id=run.grade.task_id, headline=run.headline, sibling=found[1] if found else None
    )


def _named(names: Iterable[str]) -> Named:
    named = Named()
    for name in names:
        named.add(name)
    return named
