"""What a project's user and assistant have made of its lessons: those that were worded, accepted or rejected."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from rto_mcp.core import store
from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.core.model import Data
from rto_mcp.history.digest import short_hash
from rto_mcp.history.lessons import Kind, Lesson
from rto_mcp.history.projects import project_of

KIND = "lessons"


class KeptLesson(Data):
    """A lesson that keeps its id and its words, whatever later scans find."""

    id: str
    kind: Kind
    advice: str
    problem: str = ""
    check: GuardCheck | None = None
    project: str = ""
    findings: list[str] = Field(default_factory=list)
    """The ids of incidents that belong to it."""
    topics: list[str] = Field(default_factory=list)
    """Any incident on one of these belongs to it too."""
    worded: bool = False
    """Whether an assistant wrote it."""
    status: Literal["new", "accepted", "rejected"] = "new"
    decided: datetime | None = None
    file: str = ""
    """Where it was written when it was accepted."""

    @classmethod
    def of(cls, lesson: Lesson) -> "KeptLesson":
        names = ("id", "kind", "advice", "problem", "check", "project", "findings", "topics", "worded")
        return cls(**{name: getattr(lesson, name) for name in names})

    def lesson(self) -> Lesson:
        """As it is listed when none of its sessions is at hand."""
        return Lesson(**{name: value for name, value in self if name in Lesson.model_fields})


class LessonBook(Data):
    lessons: dict[str, KeptLesson] = Field(default_factory=dict)
    sources: list[str] = Field(default_factory=list)
    """The files and folders behind the last list, in which its ids are looked up. None for the project's sessions."""


def load_book(folder: Path) -> LessonBook:
    """That of the project which holds this folder. Its worktrees share it."""
    path = _file(folder)
    return store.load(path, KIND, LessonBook) if path.exists() else LessonBook()


@contextmanager
def changing_book(folder: Path) -> Iterator[LessonBook]:
    """It is saved if the block ends well."""
    with store.locked(path := _file(folder)):
        book = load_book(folder)
        yield book
        store.save(path, KIND, book)


def _file(folder: Path) -> Path:
    return store.stored_path(KIND, short_hash(project_of(str(folder.absolute()))))
