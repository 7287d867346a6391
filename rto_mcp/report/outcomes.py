"""Outcomes and comparisons of recorded runs for a terminal, and the sentences that the scan's page shares."""

import shlex
from collections.abc import Iterator

from click import style

from rto_mcp.core.redaction import redact
from rto_mcp.core.statistics import FEWEST_PAIRS
from rto_mcp.core.text import count, shorten
from rto_mcp.history.outcomes.model import Cause, FailedRun, Named, Results, RunComparison

MAX_CAUSES = 5
MAX_FAILED = 5
MAX_WORSE = 10
MAX_NAMES = 3
WIDTH = 160

ASSOCIATION = "These go with failure, and need not cause it: hard tasks bring both."
RECORDED = "These runs were recorded, so the verdict covers whatever differed between the two sets."


def pass_rate(results: Results) -> str:
    if results.pass_rate is None or results.interval is None:
        return "No run has a known outcome."
    low, high = results.interval
    runs = f"{results.passed:,} of {count(results.passed + results.failed, 'run')} passed"
    return f"{runs}: {results.pass_rate:.1%} (95% interval {low:.0%} to {high:.0%}), on {count(results.tasks, 'task')}."


def reliability(results: Results) -> str:
    """Nothing, if no task was run twice."""
    rates = (
        f"pass^{each.k} {each.rate:.1%}" + f" ({count(each.tasks, 'task')})" * (each.tasks != results.tasks)
        for each in results.pass_k
    )
    return f"All of k runs pass: {', '.join(rates)}." if len(results.pass_k) > 1 else ""


def gap(cause: Cause) -> str:
    """The difference in points, and how sure it is."""
    spread = f" ({100 * cause.interval[0]:+.0f} to {100 * cause.interval[1]:+.0f})" if cause.interval else ""
    return f"{100 * cause.difference:+.0f} points{spread}" + ", could be chance" * (not cause.is_clear)


def cause_note(results: Results) -> str:
    if results.failed and not results.passed:
        return "No run passed, so there is nothing to set the failed ones against."
    if results.reviewed_failed and not results.reviewed_passed:
        return "Review some passed runs too: until then, the reviews' findings cannot be ranked."
    if results.failed and not results.causes:
        return "Nothing that rto sees is more common in the failed runs; have them reviewed."
    return ASSOCIATION * bool(results.causes)


def unmatched(results: Results | RunComparison) -> Iterator[tuple[str, Named]]:
    """A sentence for each kind of thing that was left out, with the names."""
    if (runs := results.runs_without_outcome).count:
        yield f"{count(runs.count, 'run has', 'runs have')} no known outcome", runs
    if (rows := results.rows_without_run).count:
        yield f"{count(rows.count, 'row matches', 'rows match')} no run here (paths start from the file's folder)", rows


def results_lines(results: Results, option: str = "") -> Iterator[str]:
    """`option` is how the outcomes were given, for the command that is suggested."""
    yield style(pass_rate(results), bold=True)
    yield from filter(None, [reliability(results)])
    for sentence, named in unmatched(results):
        yield style(_listed(sentence, named), fg="yellow")
    if results.causes:
        yield from ("", style("More common in failed runs", bold=True), style("   failed    passed", dim=True))
    for each in results.causes[:MAX_CAUSES]:
        counts = f"{f'{each.failed}/{each.of_failed}':>9} {f'{each.passed}/{each.of_passed}':>9}"
        yield f"{counts}  {_line(each.name, 80)}: {gap(each)}"
    yield from filter(None, [cause_note(results)])
    if results.failed:
        mixed = f"; {count(results.mixed_tasks, 'task has', 'tasks have')} a passed run too" * bool(results.mixed_tasks)
        yield from ("", style(count(results.failed, "failed run") + mixed, bold=True))
        for run in results.failed_runs[:MAX_FAILED]:
            yield from _failed(run, "  ")
        if (more := results.failed - MAX_FAILED) > 0:
            yield f"  and {more:,} more, which --json and -o FILE list"
        yield f"Read one: rto show {_line(shlex.quote(results.failed_runs[0].source), 2000)} --outline{option}"


def comparison_lines(found: RunComparison) -> Iterator[str]:
    difference, low, high = (100 * share for share in (found.difference, *found.interval))
    verdict = f"{found.verdict.capitalize()}: {difference:+.1f} points (90% interval {low:+.1f} to {high:+.1f})."
    yield style(verdict, bold=True)
    yield (
        f"Pass rate {found.before:.1f}% to {found.after:.1f}% on {count(found.pairs, 'task')}: "
        f"{found.wins} better, {found.losses} worse; {found.method} test, p = {found.p_value:.2g}."
    )
    if found.pairs < FEWEST_PAIRS:
        yield f"A verdict takes at least {FEWEST_PAIRS} tasks."
    for task in found.worse_tasks[:MAX_WORSE]:
        yield f"  worse, {task.before:.0f}% to {task.after:.0f}% of {count(task.runs, 'run')}: {_line(task.task)}"
        yield from _failed(task.failed_run, "    ") if task.failed_run else ()
    if found.losses > MAX_WORSE:
        yield f"  and {found.losses - MAX_WORSE:,} more, which --json lists"
    left_out = [
        (f"{count(found.only_before.count, 'task')} only in A", found.only_before),
        (f"{count(found.only_after.count, 'task')} only in B", found.only_after),
        (f"{count(found.unreadable.count, 'file')} could not be read", found.unreadable),
        *unmatched(found),
    ]
    yield from (style(f"Left out: {_listed(text, named)}", fg="yellow") for text, named in left_out if named.count)
    if found.runs_left_out:
        extra = count(found.runs_left_out, "later trial")
        yield style(f"Left out: {extra}, so that each task has as many runs on both sides.", fg="yellow")
    yield RECORDED


def _failed(run: FailedRun, indent: str) -> Iterator[str]:
    yield indent + _line(run.source, 2000)
    lines = [run.headline, *(run.sibling.parting() if run.sibling else ())]
    yield from (style(f"{indent}  {_line(line)}", dim=True) for line in lines if line)


def _listed(sentence: str, named: Named) -> str:
    more = f" and {named.count - MAX_NAMES:,} more" if named.count > MAX_NAMES else ""
    return f"{sentence}: {', '.join(_line(name, 400) for name in named.names[:MAX_NAMES])}{more}."


def _line(text: str, limit: int = WIDTH) -> str:
    return shorten(redact(text), limit)
