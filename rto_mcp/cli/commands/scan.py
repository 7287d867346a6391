from collections.abc import Callable, Mapping
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rto_mcp.cli.options import (
    FILE,
    fail_on_option,
    json_option,
    model_options,
    outcomes_option,
    protect_inputs,
    settings,
)
from rto_mcp.cli.output import ReadingProgress, print_json, print_lines, tell, warn_once
from rto_mcp.core.errors import BudgetError
from rto_mcp.core.text import count, printable, read_text

if TYPE_CHECKING:
    from rto_mcp.api.outcomes import Outcomes
    from rto_mcp.api.scan.judging import Judging
    from rto_mcp.history.summary import Failure, Order, Summary

DATE = click.DateTime(["%Y-%m-%d"])
SIDE = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False, path_type=Path))
@click.option("--all", "everywhere", is_flag=True, help="The sessions of every project, not only this one.")
@click.option("--since", type=DATE, metavar="DATE", help="Only sessions begun on or after this day (YYYY-MM-DD, UTC).")
@click.option("--until", type=DATE, metavar="DATE", help="Only sessions begun on or before this day.")
@click.option("--project", default="", help="Only projects whose name or folder holds this.")
@click.option("--model", default="", help="Only models whose name holds this.")
@click.option("--rule", default="", help="Only this rule, pattern type or kind of lesson.")
@click.option("--split", "day", type=DATE, metavar="DATE", help="Did it help? Compare before and from this day.")
@click.option("--before", type=SIDE, help="Did it help? Compare this folder with that of --after.")
@click.option("--after", type=SIDE, help="The later folder.")
@click.option("--sort", "order", type=click.Choice(["cost", "sessions", "steps", "tokens", "dollars"]), default="cost")
@click.option("--top", type=click.IntRange(0), default=10, show_default=True, help="How many lessons to print.")
@click.option("--instructions", type=FILE, multiple=True, help="A file of standing instructions that the agent had.")
@outcomes_option
@fail_on_option
@click.option("-j", "--jobs", type=click.IntRange(1), help="How many processes read files. Default: one a core.")
@click.option("--scheduler", default="", metavar="ADDRESS", help="Read the files on a Dask cluster.")
@click.option("-o", "--output", "outputs", type=FILE, multiple=True, help="Write .html, .json, .csv, .xml, .sarif.")
@click.option("--summary", "summary_only", is_flag=True, help="Print the totals and lessons as one JSON object.")
@click.option("--judge", is_flag=True, help="First have a model review the most doubtful runs. This sends them there.")
@click.option("--max-runs", type=click.IntRange(1), default=50, show_default=True, help="How many runs it reviews.")
@click.option("--max-calls", type=click.IntRange(0), help="A cap on the judge's calls.")
@click.option("--max-dollars", type=click.FloatRange(0), help="A cap on the judge's cost at list prices.")
@click.option("--dry-run", is_flag=True, help="Say what the judge would read and cost, and call nothing.")
@json_option
@partial(model_options, model_flag="--judge-model")
def command(
    paths: tuple[Path, ...],
    everywhere: bool,
    since: datetime | None,
    until: datetime | None,
    project: str,
    model: str,
    rule: str,
    day: datetime | None,
    before: Path | None,
    after: Path | None,
    order: "Order",
    top: int,
    instructions: tuple[Path, ...],
    outcome_files: tuple[Path, ...],
    fail_on: tuple[str, ...],
    jobs: int | None,
    scheduler: str,
    outputs: tuple[Path, ...],
    summary_only: bool,
    judge: bool,
    max_runs: int,
    max_calls: int | None,
    max_dollars: float | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Find the mistakes that recur across many runs, and what they cost.

    With no PATH, the sessions that your coding assistants had in this project. Only new or changed files are read.
    """
    from rto_mcp.api.ci import building, is_for_ci
    from rto_mcp.api.outcomes import Outcomes
    from rto_mcp.api.scan import scan
    from rto_mcp.api.scan.exports import exporting
    from rto_mcp.api.sources import protect_traces
    from rto_mcp.history.summary import Filters, Row, Split
    from rto_mcp.report.scans import scan_lines

    if everywhere and paths:
        raise click.UsageError("give either --all or paths")
    if (before or after) and (not (before and after) or paths or day or everywhere or before.is_relative_to(after)):
        raise click.UsageError("--before and --after take two different folders, and no PATH, --all or --split")
    caps = {name: cap for name, cap in (("max_calls", max_calls), ("max_dollars", max_dollars)) if cap is not None}
    if (caps or dry_run) and not judge:
        raise click.UsageError("--max-calls, --max-dollars and --dry-run go with --judge")
    rows_as_json, given, status = as_json and not summary_only, [*map(read_text, instructions)], 0
    outcomes = Outcomes(outcome_files)
    protect_inputs(outputs)
    protect_traces(outputs)
    scanned = partial(
        scan,
        [before, after] if before and after else paths,
        everywhere=everywhere,
        filters=Filters(since=since, until=until, project=project, model=model, rule=rule),
        split=Split(day=day, after=after) if day or after else None,
        order=order,
        instructions=given,
        jobs=jobs or 0,
        scheduler=scheduler,
        progress=ReadingProgress(),
        outcomes=outcomes,
    )
    if dry_run:
        _dry_run(*_judging(partial(scanned, to_review=max_runs), caps, given, outcomes), as_json or summary_only)
        return

    def emit(item: "Row | Failure") -> None:
        if rows_as_json:
            print_json(item)
        for export in exports:
            export.add(item)
        if isinstance(item, Row):
            build.add(item, item.number, item.lines)
        else:
            build.add_unreadable(item.source, item.error)

    with ExitStack() as stack:
        exports = [stack.enter_context(exporting(path)) for path in outputs if not is_for_ci(path)]
        build = stack.enter_context(building(fail_on, outputs))
        if judge:
            status = _judge(*_judging(partial(scanned, to_review=max_runs), caps, given, outcomes))
        wants_rows = rows_as_json or build.is_wanted or any(export.wants_rows for export in exports)
        summary = scanned(each=emit if wants_rows else None)
        for export in exports:
            export.finish(summary)
    warn_once(summary.warnings)
    if summary_only:
        print_json(summary)
    elif not as_json:
        print_lines(scan_lines(summary, top, outcome_files))
    for path in outputs:
        tell(f"Wrote {path}")
    # A stray file in a folder is only listed. A bad file that was asked for by name is bad input.
    named = {str(path.resolve()) for path in paths}
    if summary.files_failed == summary.files or any(failure.source in named for failure in summary.failures):
        status = max(status, 2)
    if build.failed:
        tell(f"{build.failed:,} of {count(build.runs, 'run')} did not pass --fail-on {', '.join(fail_on)}.")
    click.get_current_context().exit(max(status, build.status()))


def _judging(
    scanned: "Callable[[], Summary]", caps: Mapping[str, float], given: list[str], outcomes: "Outcomes"
) -> "tuple[Judging, Summary]":
    from rto_mcp.api.scan.judging import Judging

    chosen = settings()
    chosen.require_model()
    chosen.limits = chosen.limits.model_copy(update=caps)
    summary = scanned()
    warn_once(summary.warnings)
    return Judging(summary.to_review, chosen, instructions=given, outcomes=outcomes), summary


def _dry_run(judging: "Judging", summary: "Summary", as_json: bool) -> None:
    quotation = judging.quotation()
    if as_json:
        print_json(quotation.model_dump() | summary.model_dump(include={"to_review"}))
    else:
        print_lines([quotation.line(), *(f"  {printable(run.source)}: {run.why}" for run in summary.to_review)])


def _judge(judging: "Judging", summary: "Summary") -> int:
    """Gives the exit status. A cap that is reached is no failure."""
    from rto_mcp.core.sync import run_sync

    if not summary.to_review:
        hint = "" if summary.sessions else " --model picks sessions here; --judge-model names the judge."
        tell(f"No run is left to review.{hint}")
        return 0
    tell(judging.quotation().line())
    run_sync(judging.review, tell)
    tell(judging.outcome())
    if (left := summary.unreviewed - len(summary.to_review)) and not judging.error:
        tell(f"{left:,} less doubtful are left; --max-runs raises the number.")
    return 0 if judging.error is None or isinstance(judging.error, BudgetError) else judging.error.exit_status
