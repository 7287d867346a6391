"""What an assistant is given to word lessons from, or checks for the project's instructions."""

import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rto_mcp.api.lessons import list_lessons, project_orders, rejected_lessons
from rto_mcp.core.access import Access
from rto_mcp.core.prompts import render
from rto_mcp.core.text import count, shorten
from rto_mcp.history.lessons import Evidence, Lesson

_STATES = {
    "check": "enforced by a check",
    "asks": "enforced by asking",
    "reports": "only reported",
    "no": "not enforced",
}


def lessons_command() -> str:
    """A plugin's copy of rto need not be on the PATH."""
    return "rto lessons" if shutil.which("rto") else f"{shlex.quote(sys.executable)} -P -m rto_mcp lessons"


def findings_brief(names: Sequence[str], access: Access) -> Iterator[str]:
    """Line by line: how to word lessons, those that there are, and each finding or pushback that is in none."""
    summary = list_lessons(names, access)
    yield render(Path(__file__).with_name("wording.md"), sessions=count(summary.sessions, "session"))
    if summary.unreviewed:
        yield f"\nNot yet reviewed: {count(summary.unreviewed, 'session')}. Reviews give the best lessons."
    if summary.commands:
        yield f"\nCommands that have passed here: {', '.join(f'`{each}`' for each in summary.commands)}."
    unworded = {each.id for each in summary.unworded}
    known = [each for each in summary.lessons if each.decided or (each.sessions and not {*each.findings} & unworded)]
    yield from ("\n## Lessons so far", *map(_lesson, known), *map(_lesson, rejected_lessons(access)))
    runs: dict[str, int] = {}
    for is_review, title in ((True, "Findings of reviews"), (False, "Other pushback")):
        yield f"\n## {title}"
        for each in summary.unworded:
            if (each.kind == "review") is is_review:
                yield _finding(each, runs.setdefault(each.source, len(runs) + 1))


def instructions_brief(access: Access) -> Iterator[str]:
    yield "# What the project's instructions demand, and whether rto's guard enforces it"
    yield (
        "Where a check would enforce a line exactly, offer it to the user. One that is given here can be accepted by "
        f"the line's id: `{lessons_command()} accept ID`. For another, first call generate_skill with "
        '`lessons=[{"text": "the line", "findings": ["its id"], "check": {…}}]`, where the check is `never_run`, '
        '`never_edit`, or `run` with `before` (a command, or "stop") and `when_edited`.\n'
    )
    for order in project_orders(access):
        offer = f" Possible check: {order.check.sentence}" if order.check and order.enforced != "check" else ""
        yield f"{order.id} ({order.file}:{order.line}, {_STATES[order.enforced]}) {order.text}{offer}"


def _lesson(lesson: Lesson) -> str:
    status = {"new": "proposed", "ignored": "in the instructions already"}.get(lesson.status, lesson.status)
    seen = f", {count(lesson.sessions, 'run')}" if lesson.sessions else ""
    return f"{lesson.id} ({status}{seen}) {lesson.advice}"


def _finding(evidence: Evidence, run: int) -> str:
    text = f"“{shorten(evidence.quote, 200)}”" if evidence.kind == "correction" else evidence.quote
    return f"{evidence.id} (run {run}) {text}{f' Suggested: {evidence.advice}' if evidence.advice else ''}"
