import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rto_mcp.cli.options import FILE, json_option
from rto_mcp.cli.output import ReadingProgress, print_json, print_lines, tell, warn_once
from rto_mcp.core.text import printable

if TYPE_CHECKING:
    from rto_mcp.api.lessons.deciding import Adoption
    from rto_mcp.core.access import Access
    from rto_mcp.core.model import Data

WITH_ID = ("show", "accept", "reject", "undo")


@click.command()
@click.argument(
    "words", metavar="[PATH... | accept ID | reject ID | undo ID | show ID | rejected | instructions]", nargs=-1
)
@click.option(
    "--from", "sessions", metavar="PATH", multiple=True, help="Sessions, if not this project's or the last listed."
)
@click.option("--top", type=click.IntRange(0), default=10, show_default=True, help="How many lessons to print.")
@click.option("--text", default="", help="With accept: your own wording.")
@click.option("--line", is_flag=True, help="With accept: write a line of instructions, even where a check would do.")
@click.option("--file", type=FILE, help="With accept: write the line in this file.")
@click.option("--dry-run", is_flag=True, help="With accept or undo: show the change, and do not make it.")
@click.option("-y", "--yes", is_flag=True, help="With accept: do not ask at a terminal.")
@json_option
def command(
    words: tuple[str, ...],
    sessions: tuple[str, ...],
    top: int,
    text: str,
    line: bool,
    file: Path | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """List what past sessions teach, costliest first, and adopt it.

    \b
    accept ID     add a check to .rto.toml, or else a line to CLAUDE.md or AGENTS.md
    reject ID     keep a lesson from coming back; `rejected` lists those
    undo ID       take either back
    show ID       print all of a lesson's evidence
    instructions  say which lines of the project's instructions are enforced
    """
    from rto_mcp.api import lessons
    from rto_mcp.api.analyze.rules import config_warnings
    from rto_mcp.api.lessons import deciding
    from rto_mcp.core.access import Access
    from rto_mcp.core.settings import project_config
    from rto_mcp.guard.modes import mode_of
    from rto_mcp.report import lessons as report

    access, (action, *rest) = Access(), words or ("",)
    if action in WITH_ID and not rest:
        raise click.UsageError(f"{action} takes the id of a lesson; `rto lessons` lists them")
    if (action != "accept" and (text or line or file)) or (dry_run and action not in ("accept", "undo")):
        raise click.UsageError("--text, --line and --file go with accept, and --dry-run with accept or undo")
    if text and len(rest) > 1:
        raise click.UsageError("--text words one lesson")
    config = project_config(access.project)
    warn_once(config_warnings(config))
    for name in rest if action in WITH_ID else ():
        if action == "accept":
            _accept(deciding.plan_adoption(name, access, sessions, text, line, file), access, dry_run, yes, as_json)
        elif action == "undo":
            _undo(name, access, dry_run, as_json)
        elif action == "reject":
            lesson = deciding.reject(name, access, sessions)
            _show(as_json, [lesson], [f"Rejected. It will not come back, unless you run `rto lessons undo {name}`."])
        else:
            lesson, _ = lessons.find_lesson(name, sessions, access)
            _show(as_json, [lesson], report.described(lesson))
    if action == "instructions":
        orders = lessons.project_orders(access, [*map(Path, rest)])
        _show(as_json, orders, report.enforcement(orders, mode_of(config)))
    elif action == "rejected":
        rejected = lessons.rejected_lessons(access)
        _show(as_json, rejected, [row for each in rejected for row in report.described(each, "  - ")] or ["None."])
    elif action not in WITH_ID:
        summary = lessons.list_lessons([*words, *sessions], access, ReadingProgress())
        warn_once(summary.warnings)
        _show(as_json, summary.lessons, report.listing(summary, top))


def _accept(adoption: "Adoption", access: "Access", dry_run: bool, yes: bool, as_json: bool) -> None:
    from rto_mcp.api.lessons.deciding import adopt
    from rto_mcp.report import lessons as report

    lesson, change, trial = adoption.lesson, adoption.change, adoption.trial
    if not as_json:
        print_lines([*(report.tried(trial) if trial else ()), *report.diff(change.diff())])
    for warning in adoption.warnings:
        tell(warning)
    asks = sys.stdin.isatty() and not (yes or as_json)
    is_made = not dry_run and (not asks or click.confirm(f"Change {change.path}?", default=True))
    lesson = adopt(adoption, access) if is_made else lesson
    if as_json:
        shown = {"file": str(change.path), "diff": change.diff(), "trial": trial and trial.model_dump(mode="json")}
        print_json(lesson.model_dump(mode="json", include={"id", "status", "advice", "check"}) | shown)
    else:
        done = f"Changed {change.path}. `rto lessons undo {lesson.id}` takes it back."
        print_lines([printable(done) if is_made else "Nothing was changed."])


def _undo(name: str, access: "Access", dry_run: bool, as_json: bool) -> None:
    from rto_mcp.api.lessons.deciding import plan_undo, undo
    from rto_mcp.report import lessons as report

    lesson, change = plan_undo(name, access)
    diff = change.diff() if change else []
    if not dry_run:
        undo(name, change, access)
    if lesson.file and not change:
        tell(f"{lesson.file} no longer holds the mark {name}. If you kept the lesson there, remove it by hand.")
    if as_json:
        print_json({"id": name, "status": lesson.status if dry_run else "new", "file": lesson.file, "diff": diff})
    else:
        print_lines([*report.diff(diff), "Nothing was changed." if dry_run else f"{name} is a proposal again."])


def _show(as_json: bool, items: "Iterable[Data]", lines: Iterable[str]) -> None:
    if not as_json:
        print_lines(lines)
    for item in items if as_json else ():
        print_json(item)
