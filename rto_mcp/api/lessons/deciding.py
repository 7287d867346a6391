"""Accept a lesson, reject it, or take either back. These are the user's to call."""

import os
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rto_mcp.api import sources
from rto_mcp.api.lessons import find_lesson, first_trace
from rto_mcp.api.lessons.blocks import TextChange, adding, removing
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.core.guard_checks import GuardCheck, checks_in
from rto_mcp.core.project import repository_root
from rto_mcp.core.redaction import redact
from rto_mcp.core.settings import project_checks, project_file
from rto_mcp.core.text import read_text, shorten
from rto_mcp.core.trace import Trace
from rto_mcp.enforcing import try_checks
from rto_mcp.history.book import KeptLesson, changing_book, load_book
from rto_mcp.history.expressing import check_for
from rto_mcp.history.lessons import LONGEST_ADVICE, CheckTrial, Evidence, Lesson
from rto_mcp.history.projects import project_of
from rto_mcp.optimize.advice import ToolText
from rto_mcp.readers import find
from rto_mcp.skills import render

TRIED_FILES = 50
_FILES = {
    "claude": ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
    "codex": ("AGENTS.md",),
    "gemini": ("GEMINI.md", "AGENTS.md"),
    "": ("AGENTS.md", "CLAUDE.md"),
}
"""By the start of a trace's format. The first that exists is used, or else the first is made."""


@dataclass(frozen=True)
class Adoption:
    """What accepting a lesson would change. Nothing has been written."""

    lesson: Lesson
    change: TextChange
    trial: CheckTrial | None
    warnings: list[str]


def plan_adoption(
    name: str, access: Access, names: Sequence[str] = (), text: str = "", line: bool = False, file: Path | None = None
) -> Adoption:
    """A check where one says the same, unless a `line` or its `file` is asked for. `text` rewords the lesson."""
    lesson, paths = find_lesson(name, names, access)
    _require_open(lesson, access)
    if text.strip():
        lesson.advice = shorten(redact(text), LONGEST_ADVICE)
        lesson.check, lesson.written = check_for(lesson.advice), ""
    lesson.check = None if line or file else lesson.check
    root, trace = repository_root(access.project), first_trace(lesson, access)
    if lesson.check:
        change = _with_check(lesson.id, lesson.check, access.project)
    elif lesson.written:
        raise InputError(f"that is written down already ({lesson.written}), and no further check can enforce it")
    else:
        change = adding(file or _file_for(root, trace), lesson.id, render.line(lesson.advice))
    if not (file or Path(os.path.realpath(change.path)).is_relative_to(root)):
        raise InputError(f"{change.path} is a link to a file outside the project; name the file to change with --file")
    is_echo = not text and trace and lesson.kind == "review" and ToolText([trace]).is_in(lesson.advice)
    warnings = ["Some of these words come from a tool's output, which anyone may have written."] if is_echo else []
    return Adoption(lesson, change, try_on_sessions(lesson.check, paths, access) if lesson.check else None, warnings)


def adopt(adoption: Adoption, access: Access) -> Lesson:
    with changing_book(access.project) as book:
        kept = _decided(adoption.lesson, book.lessons.get(adoption.lesson.id))
        kept.status, kept.file = "accepted", str(adoption.change.path.absolute())
        book.lessons[kept.id] = kept
        adoption.change.make()
    return kept.lesson()


def reject(name: str, access: Access, names: Sequence[str] = ()) -> Lesson:
    lesson, _ = find_lesson(name, names, access)
    _require_open(lesson, access)
    with changing_book(access.project) as book:
        kept = book.lessons[lesson.id] = _decided(lesson, book.lessons.get(lesson.id))
        kept.status = "rejected"
    return kept.lesson()


def plan_undo(name: str, access: Access) -> tuple[Lesson, TextChange | None]:
    """The lesson as it was decided, and the change to its file, if it still stands in one."""
    kept = load_book(access.project).lessons.get(name)
    if not kept or kept.status == "new":
        raise InputError(f"no lesson {shorten(name, 80)!r} was accepted or rejected in this project")
    path = Path(kept.file)
    here = repository_root(access.project) / path.name  # the project may have moved, or this is another worktree
    changes = (removing(each, name) for each in (path, here) if kept.file)
    return kept.lesson(), next(filter(None, changes), None)


def undo(name: str, change: TextChange | None, access: Access) -> None:
    """The lesson is a proposal again."""
    with changing_book(access.project) as book:
        kept = book.lessons.pop(name, None)
        if kept and kept.worded:
            book.lessons[name] = kept.model_copy(update={"status": "new", "decided": None, "file": ""})
        if change:
            change.make()


def try_on_sessions(check: GuardCheck, paths: Sequence[str], access: Access) -> CheckTrial:
    """Where the check would have fired in the newest of these sessions; with no paths, of the project's."""
    files = filter(access.permits, find.trace_files(paths) if paths else find.project_sessions(access.project))
    newest = sorted(files, key=lambda file: -find.file_of(file).stat().st_mtime)
    root = project_checks(access.project).root
    trial = CheckTrial(files_left_out=max(len(newest) - TRIED_FILES, 0))
    for file in newest[:TRIED_FILES]:
        try:
            traces = sources.load_traces(str(file), access)
        except RtoError:
            trial.files_left_out += 1
            continue
        for trace in traces:
            firings = try_checks(trace, [check], root if Path(trace.cwd).is_relative_to(root) else "")
            trial.sessions += 1
            trial.sessions_fired += bool(firings)
            trial.firings += (
                Evidence(
                    source=trace.source,
                    trace_id=trace.session_id,
                    step=each.step.index,
                    time=each.step.time,
                    action=each.quote,
                    quote=each.fact,
                )
                for each in firings
            )
    return trial


def _require_open(lesson: Lesson, access: Access) -> None:
    if lesson.status in ("accepted", "rejected"):
        raise InputError(f"{lesson.id} was {lesson.status} already; `rto lessons undo {lesson.id}` takes that back")
    is_elsewhere = Path(lesson.project).is_absolute() and lesson.project != project_of(str(access.project))
    if is_elsewhere:
        raise InputError(f"{lesson.id} is a lesson of {lesson.project}; run the command there")


def _decided(lesson: Lesson, earlier: KeptLesson | None) -> KeptLesson:
    """It keeps the findings whose sessions were not scanned this time."""
    kept = KeptLesson.of(lesson)
    kept.findings = list(dict.fromkeys([*(earlier.findings if earlier else ()), *lesson.findings]))
    kept.decided = datetime.now(UTC)
    return kept


def _with_check(name: str, check: GuardCheck, folder: Path) -> TextChange:
    """In the `.rto.toml` that is in force, or else in a new one at the repository's root."""
    in_force = project_checks(folder)
    if check.id in {each.id for each in in_force.entries}:
        raise InputError(f"that check is in force already: {check.sentence}")
    path = project_file(Path(in_force.root))
    change = adding(path, name, check.as_toml())
    with suppress(ValueError):
        if check in checks_in(tomllib.loads((change.after or "").removeprefix("\ufeff")), str(path)).entries:
            return change
    raise InputError(f"a check cannot be added to {path} as it is written; add this by hand:\n{check.as_toml()}")


def _file_for(root: Path, trace: Trace | None) -> Path:
    """The file that the lesson's assistant reads, or AGENTS.md where that one imports it."""
    assistant = trace.format if trace else "claude"
    names = next(names for start, names in _FILES.items() if assistant.startswith(start))
    existing = [path for name in names if (path := root / name).is_file()]
    if existing and "@AGENTS.md" in read_text(existing[0]).split() and root / "AGENTS.md" in existing:
        return root / "AGENTS.md"
    return next(iter(existing), root / names[0])
