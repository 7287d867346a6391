"""Count the runs that passed, and rank what the failed ones show more often than the others."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from rto_mcp.core.findings import Severity
from rto_mcp.core.outcomes import Grade, run_name
from rto_mcp.history.change import Clusters, compare
from rto_mcp.history.outcomes.model import Cause, CauseKind, Named, PassK, Results
from rto_mcp.history.summary import Row

MAX_K = 8
MAX_CAUSES = 20
FEWEST_RUNS = 2

Sign = tuple[CauseKind, str]

_ENDINGS = {
    "cut_off": "the run hit a limit on tokens, turns or cost",
    "error": "the run ended with an error of the API",
    "interrupted": "the run ended with an interruption",
}


class GradedRun(NamedTuple):
    """As little of a row as the results need."""

    path: str
    number: int
    grade: Grade
    reviewed: bool = False
    signs: frozenset[Sign] = frozenset()
    headline: str = ""

    @property
    def name(self) -> str:
        return run_name(self.path, self.number)

    @property
    def task(self) -> str:
        """A run that names no task is taken for the only one of its task."""
        return self.grade.task_id or self.name


class Graded:
    """Takes the rows of a scan one at a time."""

    def __init__(self) -> None:
        self.runs: list[GradedRun] = []
        self.unknown = Named()

    def add(self, row: Row) -> None:
        if row.outcome:
            gravest = max(row.at_least(Severity.MEDIUM), key=lambda found: found.severity.rank, default=None)
            headline = gravest.description if gravest else ""
            self.runs.append(
                GradedRun(row.source, row.number, row.outcome, row.reviewed, frozenset(_signs(row)), headline)
            )
        elif row.stats.steps and not row.copy_of:
            self.unknown.add(run_name(row.source, row.number))

    def failed(self) -> list[GradedRun]:
        """First those whose task another run passed."""
        solved = {run.task for run in self.runs if run.grade.passed}
        return sorted((run for run in self.runs if not run.grade.passed), key=lambda run: run.task not in solved)

    def results(self) -> Results:
        passed, failed = [run for run in self.runs if run.grade.passed], self.failed()
        results = Results(passed=len(passed), failed=len(failed), runs_without_outcome=self.unknown)
        if not self.runs:
            return results
        wins = Counter(run.task for run in passed)
        tasks = [(wins[task], runs) for task, runs in Counter(run.task for run in self.runs).items()]
        results.pass_rate, results.interval = round(len(passed) / len(self.runs), 4), interval(tasks)
        results.tasks, results.mixed_tasks = len(tasks), sum(0 < won < runs for won, runs in tasks)
        results.pass_k = list(pass_k(tasks))
        results.reviewed_failed = sum(run.reviewed for run in failed)
        results.reviewed_passed = sum(run.reviewed for run in passed)
        results.causes = sorted(_causes(failed, passed), key=lambda each: (-each.difference, each.name))[:MAX_CAUSES]
        return results


def interval(tasks: Sequence[tuple[int, int]]) -> tuple[float, float]:
    """Of the pass rate, from each task's passes and runs. With a single task, it holds for that task alone."""
    won, runs = tasks[0]
    sums = Clusters.of(tasks if len(tasks) > 1 else [(int(number < won), 1) for number in range(runs)])
    low, high = sums.interval(prior=1)
    return round(max(low, 0), 4), round(min(high, 1), 4)


def pass_k(tasks: Sequence[tuple[int, int]]) -> Iterator[PassK]:
    """For each task, the share of all choices of `k` of its runs in which every one passed."""
    for k in range(1, MAX_K + 1):
        if shares := [math.comb(won, k) / math.comb(runs, k) for won, runs in tasks if runs >= k]:
            yield PassK(k=k, rate=round(fmean(shares), 4), tasks=len(shares))


def _signs(row: Row) -> Iterator[Sign]:
    for pattern in row.patterns:
        is_problem = pattern.severity.at_least(Severity.MEDIUM)
        if pattern.origin == "rule":
            yield ("rule", pattern.name) if is_problem else ("lead", f"{pattern.name} (lead)")
        elif is_problem:
            yield "review", pattern.name
    yield from (("tool", f"{tool} failed") for tool in row.failed_tools)
    yield from (("tool", f"{tool} was used") for tool in row.acting_tools)
    if row.corrections:
        yield "sign", "the user pushed back"
    for last in row.requests[-1:]:
        if last.ending in _ENDINGS:
            yield "sign", _ENDINGS[last.ending]
        if last.left_failing:
            yield "sign", "a check was left failing"
        if last.unchecked:
            yield "sign", "code was left unchecked"


def _causes(failed: Sequence[GradedRun], passed: Sequence[GradedRun]) -> Iterator[Cause]:
    """Failed runs are reviewed first, so to count a review's findings among all runs would blame every one."""
    for is_review in (False, True):
        bad, good = (_Side(run for run in runs if run.reviewed or not is_review) for runs in (failed, passed))
        for sign, tasks in bad.showing.items():
            if (sign[0] == "review") == is_review and tasks.total() >= FEWEST_RUNS and good.runs:
                there, here = good.clusters(sign), bad.clusters(sign)
                if (difference := here.y / here.n - there.y / there.n) > 0:
                    low_and_high = compare(there, here).interval
                    yield Cause(
                        name=sign[1],
                        kind=sign[0],
                        failed=here.y,
                        of_failed=here.n,
                        passed=there.y,
                        of_passed=there.n,
                        difference=round(difference, 4),
                        interval=low_and_high and (round(low_and_high[0], 4), round(low_and_high[1], 4)),
                        example=bad.examples[sign],
                    )


class _Side:
    """The failed runs or the passed, counted by task."""

    def __init__(self, runs: Iterable[GradedRun]) -> None:
        self.runs: Counter[str] = Counter()
        self.showing: dict[Sign, Counter[str]] = defaultdict(Counter)
        self.examples: dict[Sign, str] = {}
        for run in runs:
            self.runs[run.task] += 1
            for sign in run.signs:
                self.showing[sign][run.task] += 1
                self.examples.setdefault(sign, run.name)

    def clusters(self, sign: Sign) -> Clusters:
        showing = self.showing.get(sign, Counter())
        return Clusters.of((showing[task], runs) for task, runs in self.runs.items())
