import sys
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rto_mcp.cli.options import FILE, json_option
from rto_mcp.cli.output import print_json, print_lines, tell
from rto_mcp.core.text import read_text

if TYPE_CHECKING:
    from rto_mcp.history.summary import Failure, Order, Row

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
@click.option("--sort", "order", type=click.Choice(["sessions", "steps", "tokens", "dollars"]), default="sessions")
@click.option("--top", type=click.IntRange(0), default=10, show_default=True, help="How many lessons to print.")
@click.option("--instructions", type=FILE, multiple=True, help="A file of standing instructions that the agent had.")
@click.option("-j", "--jobs", type=click.IntRange(1), help="How many processes read files. Default: one a core.")
@click.option("--scheduler", default="", metavar="ADDRESS", help="Read the files on a Dask cluster.")
@click.option("-o", "--output", "outputs", type=FILE, multiple=True, help="Also write FILE.html, .json or .csv.")
@click.option("--summary", "summary_only", is_flag=True, help="Print the totals and lessons as one JSON object.")
@json_option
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
    jobs: int | None,
    scheduler: str,
    outputs: tuple[Path, ...],
    summary_only: bool,
    as_json: bool,
) -> None:
    """Find the mistakes that recur across many runs, and what they cost.

    With no PATH, this project's Claude Code, Codex and Gemini CLI sessions. Only new or changed files are read.
    """
    from rto_mcp.api.scan import scan
    from rto_mcp.api.scan.exports import exporting
    from rto_mcp.history.summary import Filters, Split
    from rto_mcp.report.scans import scan_lines

    if everywhere and paths:
        raise click.UsageError("give either --all or paths")
    if (before or after) and (not (before and after) or paths or day or everywhere or before.is_relative_to(after)):
        raise click.UsageError("--before and --after take two different folders, and no PATH, --all or --split")
    rows_as_json = as_json and not summary_only

    def emit(item: "Row | Failure") -> None:
        if rows_as_json:
            print_json(item)
        for export in exports:
            export.add(item)

    with ExitStack() as stack:
        exports = [stack.enter_context(exporting(path)) for path in outputs]
        summary = scan(
            [before, after] if before and after else paths,
            everywhere=everywhere,
            filters=Filters(since=since, until=until, project=project, model=model, rule=rule),
            split=Split(day=day, after=after) if day or after else None,
            order=order,
            instructions=[*map(read_text, instructions)],
            jobs=jobs or 0,
            scheduler=scheduler,
            progress=_Progress(),
            each=emit if rows_as_json or any(export.wants_rows for export in exports) else None,
        )
        for export in exports:
            export.finish(summary)
    if summary_only:
        print_json(summary)
    elif not as_json:
        print_lines(scan_lines(summary, top))
    for path in outputs:
        tell(f"Wrote {path}")
    # A stray file in a folder is only listed. A bad file that was asked for by name is bad input.
    named = {str(path.resolve()) for path in paths}
    if summary.files_failed == summary.files or any(failure.source in named for failure in summary.failures):
        click.get_current_context().exit(2)


class _Progress:
    """One line that is rewritten on a terminal; elsewhere, a line every few seconds."""

    def __init__(self) -> None:
        self._shown = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        live = sys.stderr.isatty()
        if done == total or time.monotonic() - self._shown > (0.1 if live else 5):
            self._shown = time.monotonic()
            click.echo("\r" * live + f"Read {done:,} of {total:,} files", nl=done == total or not live, err=True)
