"""The tasks that a prompt is tried on, and their split into those for the search and those for the proof."""

import hashlib
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.core.rows import column
from rto_mcp.core.statistics import FEWEST_PAIRS
from rto_mcp.core.text import count

MOST_SEARCH_TASKS = 50
"""Beyond these, a task is worth more in the proof."""


def _as_texts(value: object) -> object:
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return [str(item) if isinstance(item, int | float) else item for item in items]


Texts = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_as_texts)]


class Expect(Data):
    """What a run must do to pass. Every check that is given must hold."""

    model_config = ConfigDict(extra="forbid")

    equals: Any = None
    contains: Texts = Field(default_factory=list)
    not_contains: Texts = Field(default_factory=list)
    regex: Texts = Field(default_factory=list)
    json_schema: dict[str, Any] | bool | None = None
    tool_called: Texts = Field(default_factory=list)
    rubric: str = ""
    check: str = ""
    """The name of a check in the operator's tools file."""
    command: str | list[str] = ""
    python: Any = None
    """`file.py:function`, `module:function`, or the function itself."""

    @property
    def given(self) -> bool:
        return any(value not in (None, "", []) for value in vars(self).values()) or self.equals is not None


ANSWERS = ("expected", "answer", "expected_output", "expected_answer", "ground_truth", "target")
"""What other tools call the expected answer."""
_CHECKS = (*Expect.model_fields, "expect", "answer")
_NOT_NOTES = (*_CHECKS, *ANSWERS, "folder", "split")


def expected_answer(name: str, value: object) -> dict[str, Any]:
    if isinstance(value, list) and len(value) > 1:
        raise ValueError(f'{name!r} is a list, which may mean all or any; use "contains" for all, or "regex" for any')
    return {"equals" if isinstance(value, dict | bool) else "contains": value}


class Task(Data):
    task: str
    expect: Expect = Field(default_factory=Expect)
    folder: str = ""
    """Copied afresh for each run, which takes place in the copy."""
    split: Literal["", "search", "holdout"] = ""

    @model_validator(mode="before")
    @classmethod
    def _keep_checks_in_expect(cls, data: Any, info: ValidationInfo) -> Any:
        """Other keys are the user's notes, but a check that is passed over would change every score.

        A reader of suites warns of them all, and gives as context the function that is told of each.
        """
        if not isinstance(data, dict):
            return {"task": data}
        data = dict(data)
        for key in [key for key in data if key not in cls.model_fields and data[key] not in (None, "")]:
            name = column(str(key))
            if name in ANSWERS and data.get("expect") in (None, "", {}):
                data["expect"] = expected_answer(key, data[key])
            elif info.context and (data.get("expect") or not get_close_matches(name, _CHECKS, cutoff=0.8)):
                info.context(str(key))
            elif name.startswith("expect") or get_close_matches(name, _NOT_NOTES, cutoff=0.8):
                raise ValueError(f'{key!r} is not read here; put every check in one "expect", or rename it as a note')
        return data

    @field_validator("task")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("it is empty")
        return text

    @field_validator("expect", mode="before")
    @classmethod
    def _shorthand(cls, value: object) -> object:
        if isinstance(value, str | int | float):
            return {"contains": value}
        return {"python": value} if callable(value) else value or {}

    @property
    def identity(self) -> tuple[str, str]:
        """Tasks that share this are repeats of one task."""
        return " ".join(self.task.split()), self.folder

    @property
    def unit(self) -> tuple[str, str]:
        """Tasks that share this count as one in a proof, and stay on one side of the split."""
        return self.identity


class Case(Task):
    """A moment of a recorded run, which `task` names."""

    session: str
    went_right: bool
    is_alone: bool
    """Its session has no moment that went right."""
    tokens: int
    """Of what the model is sent, without the prompt."""
    content: str
    """Its digest, so that nothing is resumed once the run has changed."""

    @property
    def unit(self) -> tuple[str, str]:
        return self.session, ""


def is_replay(tasks: Sequence[Task]) -> bool:
    return any(isinstance(task, Case) for task in tasks[:1])


def noun_for(tasks: Sequence[Task]) -> str:
    return "session" if is_replay(tasks) else "task"


def is_one_task(tasks: Sequence[Task]) -> bool:
    """Whether a proof counts fresh repeats, for want of other tasks. One session is never made to count as more."""
    return len(grouped(tasks)) == 1 and not is_replay(tasks)


@dataclass(frozen=True)
class TaskSplit:
    search: list[Task]
    proof: list[Task]


def grouped(tasks: Iterable[Task]) -> list[list[Task]]:
    """What counts as one in a proof: a task with its repeats, or the moments of a session."""
    return _by("unit", tasks)


def repeated(tasks: Iterable[Task]) -> list[list[Task]]:
    """The distinct tasks, each with its repeats."""
    return _by("identity", tasks)


def _by(name: str, tasks: Iterable[Task]) -> list[list[Task]]:
    groups: dict[tuple[str, str], list[Task]] = {}
    for task in tasks:
        groups.setdefault(getattr(task, name), []).append(task)
    return list(groups.values())


def split(tasks: list[Task], holdout: int | None = None, seed: int = 0) -> TaskSplit:
    """Half for each side, by lot, unless tasks choose. A single task serves both, with fresh repeats."""
    groups = grouped(tasks)
    if is_one_task(tasks):
        return TaskSplit(tasks[:1], tasks)
    random.Random(seed).shuffle(groups)
    if is_replay(tasks):  # each session draws its own lot, so that one more session moves hardly any other
        groups.sort(key=lambda group: hashlib.sha256(f"{seed} {group[0].unit[0]}".encode()).digest())
    sides = [{task.split for task in group} - {""} for group in groups]
    held = [group for group, side in zip(groups, sides, strict=True) if "holdout" in side]
    searched = [group for group, side in zip(groups, sides, strict=True) if side == {"search"}]
    free = [group for group, side in zip(groups, sides, strict=True) if not side]
    if holdout is None:
        holdout = len(held) or (len(free) if searched else _default_holdout(len(groups)))
    drawn = max(0, holdout - len(held))
    held, searched = held + free[:drawn], searched + free[drawn:]
    if not held or not searched:
        raise InputError(
            f"of {count(len(groups), noun_for(tasks))}, {len(held)} would be held out for the proof and "
            f"{len(searched)} searched; each side needs at least one, so change `holdout` or the tasks' `split`"
        )
    return TaskSplit(
        [same[0] for group in searched for same in repeated(group)], [task for group in held for task in group]
    )


def _default_holdout(tasks: int) -> int:
    half = max(tasks - tasks // 2, tasks - MOST_SEARCH_TASKS)
    return max(half, FEWEST_PAIRS) if tasks > FEWEST_PAIRS else half


Split = TaskSplit  # its name in 0.1.0
