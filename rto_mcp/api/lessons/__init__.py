"""A project's lessons, and which of its instructions are enforced."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from rto_mcp.analysis.facts.paths import relative
from rto_mcp.api import sources
from rto_mcp.api.scan import scan
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.core.project import instruction_texts, repository_root
from rto_mcp.core.settings import project_checks
from rto_mcp.core.text import read_text, shorten
from rto_mcp.core.trace import Trace
from rto_mcp.history.book import LessonBook, changing_book, load_book
from rto_mcp.history.enforced import Order, orders_of
from rto_mcp.history.learn import lesson_ids
from rto_mcp.history.lessons import Lesson
from rto_mcp.history.summary import Summary
from rto_mcp.readers import find


def list_lessons(
    names: Sequence[str] = (), access: Access | None = None, progress: Callable[[int, int], None] | None = None
) -> Summary:
    """The lessons of these files, folders or ids; with none, of this project's sessions. Accepted ones come last."""
    access = access or Access()
    paths = paths_of(names, access)
    summary = summary_of(paths, access, load_book(access.project), progress)
    if summary.lessons and load_book(access.project).sources != paths:
        with changing_book(access.project) as book:
            book.sources = paths
    return summary


def summary_of(
    paths: Sequence[str], access: Access, book: LessonBook, progress: Callable[[int, int], None] | None = None
) -> Summary:
    """A scan in which kept lessons are listed even if none of their sessions is left."""
    if paths or find.project_sessions(access.project):
        summary = scan(paths, access=access, book=book, progress=progress)
    else:
        summary = Summary(unseen=[kept.lesson() for kept in book.lessons.values() if kept.status != "rejected"])
    summary.lessons = sorted([*summary.lessons, *summary.unseen], key=lambda lesson: lesson.status == "accepted")
    in_force = {check.id: check for check in project_checks(access.project).entries}
    for lesson in summary.lessons:
        if lesson.status != "accepted" and lesson.check and lesson.check.id in in_force:
            lesson.status, lesson.written, lesson.check = "ignored", f"the check “{lesson.check.sentence}”", None
    return summary


def paths_of(names: Sequence[str], access: Access) -> list[str]:
    """`FILE#2` stands for its whole file."""
    named = (sources.split_run(name, access)[0] for name in sources.with_recent(names, access))
    return list(dict.fromkeys(str(sources.locate(name, access).absolute()) for name in named))


def find_lesson(name: str, names: Sequence[str], access: Access) -> tuple[Lesson, list[str]]:
    """The lesson with this id, and the paths of its sessions.

    With no `names`, it is looked for where the last list came from, and then in the project's sessions.
    """
    book = load_book(access.project)
    listed = [path for path in book.sources if os.path.exists(find.file_of(path)) and access.permits(path)]  # noqa: PTH110
    places = [paths_of(names, access)] if names else [listed, []] if listed else [[]]
    for paths in places:
        if found := next((each for each in summary_of(paths, access, book).lessons if _is_named(each, name)), None):
            return found, paths
    if kept := book.lessons.get(name):
        return kept.lesson(), places[0]
    if order := next((each for each in project_orders(access) if each.id == name), None):
        return order.lesson(), places[0]
    raise InputError(f"there is no lesson {shorten(name, 80)!r}; `rto lessons` lists them with their ids")


def _is_named(lesson: Lesson, name: str) -> bool:
    """A scan of several projects may have given it the id that names its project."""
    return name == lesson.id or any(name == lesson_ids(lesson.kind, lesson.project, each)[1] for each in lesson.topics)


def first_trace(lesson: Lesson, access: Access) -> Trace | None:
    """The run that a lesson's words were drawn from, unless it is gone or too large to hold."""
    with suppress(RtoError):
        if lesson.evidence and not sources.large_session(lesson.evidence[0].source, access):
            return sources.load_traces(lesson.evidence[0].source, access)[0]
    return None


def rejected_lessons(access: Access) -> list[Lesson]:
    return [kept.lesson() for kept in load_book(access.project).lessons.values() if kept.status == "rejected"]


def project_orders(access: Access, files: Sequence[Path] = ()) -> list[Order]:
    """What these files demand, by default the project's instructions, and whether the guard enforces each."""
    root, checks = repository_root(access.project), project_checks(access.project).entries
    named = {access.check(file): read_text(access.check(file)) for file in files}
    texts = named or instruction_texts(access.project, permits=access.permits)
    shown = {relative(file.as_posix(), root.as_posix()): text for file, text in texts.items()}
    found = (order for name, text in shown.items() for order in orders_of(name, text, checks))
    return list({order.id: order for order in found}.values())
