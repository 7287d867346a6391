"""Lessons that the calling assistant has grouped and worded. They are stored as proposals, and nothing is applied."""

from collections.abc import Sequence
from typing import Any

from pydantic import AliasChoices, ConfigDict, Field, ValidationError, field_validator

from rto_mcp.api.lessons import paths_of, project_orders, summary_of
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redact, redacted
from rto_mcp.core.store import first_problem
from rto_mcp.core.text import shorten
from rto_mcp.history.book import KeptLesson, LessonBook, changing_book, load_book
from rto_mcp.history.digest import said_topic, short_hash
from rto_mcp.history.expressing import check_for
from rto_mcp.history.lessons import LONGEST_ADVICE, Lesson
from rto_mcp.history.phrases import repeats, stems
from rto_mcp.history.summary import Summary

MAX_LESSONS = 30


class Worded(Data):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    text: str = Field(min_length=1, max_length=LONGEST_ADVICE, validation_alias=AliasChoices("text", "line"))
    findings: list[str] = Field(min_length=1, max_length=100, validation_alias=AliasChoices("findings", "ids"))
    """The ids of findings, of pushback, of listed lessons, or of lines of the instructions."""
    check: GuardCheck | None = None

    @field_validator("text")
    @classmethod
    def _one_line(cls, text: str) -> str:
        return shorten(redact(text), 2 * LONGEST_ADVICE).removeprefix("- ")

    @field_validator("check", mode="before")
    @classmethod
    def _without_fillers(cls, check: Any) -> Any:
        """Some models fill in every field of a schema."""
        return {name: value for name, value in check.items() if value} or None if isinstance(check, dict) else check


class _Lessons(Data):
    lessons: list[Worded] = Field(max_length=MAX_LESSONS)


def parse_lessons(data: object) -> list[Worded]:
    try:
        return _Lessons.model_validate({"lessons": data}).lessons
    except ValidationError as error:
        problem = shorten(redact(first_problem(error).replace("Value error, ", "")), 400)
        raise InputError(f"{problem}. Nothing was stored.") from error


def propose(given: Sequence[Worded], names: Sequence[str], access: Access) -> tuple[list[Lesson], Summary]:
    """Store the lessons, and give them with their evidence, the costliest first, and the scan that holds them.

    One that repeats a lesson which the user has decided on only adds its findings to that one.
    """
    paths, book = paths_of(names, access), load_book(access.project)
    orders = {order.id: order.lesson() for order in project_orders(access)}
    listed = {lesson.id: lesson for lesson in summary_of(paths, access, book).lessons}
    listed |= {name: kept.lesson() for name, kept in book.lessons.items() if name not in listed}
    drafts = [_draft(each, listed, orders) for each in given]
    trial = LessonBook(lessons={draft.id: draft for draft in drafts})
    found = {lesson.id: lesson for lesson in summary_of(paths, access, trial).lessons}
    known = {*listed, *orders, *(name for lesson in found.values() if lesson.evidence for name in lesson.findings)}
    for number, each in enumerate(given):
        if unknown := [name for name in each.findings if name not in known]:
            raise InputError(
                f"lessons.{number}.findings: these sessions have no finding {shorten(', '.join(unknown), 200)}; "
                'view="findings" gives the ids. Nothing was stored.'
            )
    with changing_book(access.project) as book:
        earlier = list(book.lessons.values())
        for draft in drafts:
            draft.project, draft.problem = found[draft.id].project, found[draft.id].problem
        names = [_enter(draft, each, earlier, book) for draft, each in zip(drafts, given, strict=True)]
        book.sources = paths
    summary = summary_of(paths, access, book)
    rejected = [book.lessons[name].lesson() for name in names if book.lessons[name].status == "rejected"]
    return [*(lesson for lesson in summary.lessons if lesson.id in names), *rejected], summary


def _draft(worded: Worded, listed: dict[str, Lesson], orders: dict[str, Lesson]) -> KeptLesson:
    """A lesson that it cites gives it its findings, and those that are still to come."""
    cited = [listed[name] for name in worded.findings if name in listed]
    order = next((orders[name] for name in worded.findings if name in orders), None)
    check = worded.check.model_copy(update={"why": worded.check.why or worded.text}) if worded.check else None
    check = redacted(check) if check else check_for(worded.text)
    own = [name for name in worded.findings if name not in listed and name not in orders]
    return KeptLesson(
        id=f"lesson-{short_hash(worded.text)[:8]}",
        kind="instruction" if order else "review",
        advice=worded.text,
        problem=order.problem if order else "",
        check=check.model_copy(update={"why": order.advice}) if check and order else check,
        findings=list(dict.fromkeys([*own, *(name for lesson in cited for name in lesson.findings)])),
        topics=[said_topic(" ".join(stems(worded.text)), check), *(t for lesson in cited for t in lesson.topics)],
        worded=True,
    )


def _enter(draft: KeptLesson, worded: Worded, earlier: Sequence[KeptLesson], book: LessonBook) -> str:
    """Gives the id under which it stands. It takes the place of earlier proposals that it repeats."""
    repeated = [kept for kept in earlier if kept.id in worded.findings or _says_the_same(draft, kept)]
    for kept in repeated:
        if kept.status != "new":
            kept.findings = list(dict.fromkeys([*kept.findings, *draft.findings]))
            return kept.id
    for kept in repeated:
        draft.findings = list(dict.fromkeys([*draft.findings, *kept.findings]))
        if book.lessons.get(kept.id) is kept:
            del book.lessons[kept.id]
    book.lessons[draft.id] = draft
    return draft.id


def _says_the_same(draft: KeptLesson, kept: KeptLesson) -> bool:
    if draft.project and kept.project not in ("", draft.project):
        return draft.id == kept.id
    if draft.check and kept.check:
        return draft.check.id == kept.check.id
    has_its_findings = bool(draft.findings) and set(draft.findings) == set(kept.findings)
    return draft.id == kept.id or has_its_findings or repeats(draft.advice, kept.advice)
