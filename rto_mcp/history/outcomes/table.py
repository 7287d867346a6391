"""Read outcomes files, and find the row of each run."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rto_mcp.core.errors import InputError
from rto_mcp.core.outcomes import PASS_MARK, Grade, run_name, task_name
from rto_mcp.core.rows import column, csv_rows, is_json, json_rows
from rto_mcp.core.text import read_text, shorten, well_formed

EXAMPLE = '{"file": "a/run-1.json", "task_id": "airline:1", "passed": false}'

_COLUMNS = {
    "file": ("file", "path", "filename", "file_name"),
    "task_id": ("task_id", "instance_id"),
    "trial": ("trial", "epoch"),
    "passed": ("passed", "resolved"),
    "reward": ("reward",),
}
_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "t", "pass", "passed"), True),
    **dict.fromkeys(("false", "no", "n", "f", "fail", "failed"), False),
}
_UNKNOWN = ("", "null", "none", "nan", "na", "n/a", "#n/a", "-")


@dataclass(frozen=True, eq=False)
class OutcomeRow:
    place: str
    """The outcomes file and the line."""
    file: str
    path: str
    """The real path of `file`, if the row names one."""
    number: int
    grade: Grade

    @property
    def name(self) -> str:
        return well_formed(f"{self.file or f'task {self.grade.task_id}'} ({self.place})")


class Table:
    """The rows of any number of outcomes files. It remembers which of them a run has claimed."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.files = {os.path.realpath(file): file for file in files}
        self.rows = [row for file in self.files.values() for row in _read(file)]
        self._by_key: dict[tuple[str, str], list[OutcomeRow]] = defaultdict(list)
        for row in self.rows:
            self._by_key[row.path, "" if row.path else row.grade.task_id].append(row)
        self._claimed: dict[OutcomeRow, str] = {}

    def grade(self, source: str, number: int, own: Grade) -> Grade:
        """`own`, with whatever the run's row says in its place."""
        path = os.path.realpath(source) if self.rows and source else ""
        rows = [row for row in self._by_key.get((path, ""), ()) if _fits(row, number, own)]
        rows = rows or [row for row in self._by_key.get(("", own.task_id), ()) if row.grade.trial in (None, own.trial)]
        name = run_name(path, number)
        for row in rows:
            if row.grade != rows[0].grade:
                raise InputError(f"{rows[0].place} and {row.place} disagree about {name}; keep one of them")
            if (other := self._claimed.setdefault(row, name)) != name:
                raise InputError(f"{row.place} fits both {other} and {name}; give each run a row with its `file`")
        if not rows:
            return own
        given = rows[0].grade.model_dump(exclude_defaults=True)
        return own.model_copy(update={"reward": None} | given if "passed" in given else given)

    def is_own(self, path: Path | str) -> bool:
        """Whether this is an outcomes file, which may lie among the runs."""
        return bool(self.files) and os.path.realpath(path) in self.files

    def unclaimed(self) -> list[OutcomeRow]:
        return [row for row in self.rows if row not in self._claimed]


def _fits(row: OutcomeRow, number: int, own: Grade) -> bool:
    """In a file of several runs, a row says which by `FILE#2`, or by the task and trial that the run records."""
    if row.number or not number:
        return row.number == number or (row.number, number) == (1, 0)
    return row.grade.task_id in ("", own.task_id) and row.grade.trial in (None, own.trial)


def _read(file: Path) -> Iterator[OutcomeRow]:
    text, name = read_text(file), str(file)
    needs = "`passed` or `reward`, and `file` or `task_id`"
    otherwise = f"is neither JSON nor CSV with the columns {needs}; a line looks like {EXAMPLE}"
    place, is_table = "", not is_json(text)
    for place, given in csv_rows(text, name, _is_enough, otherwise) if is_table else json_rows(text, name, "outcome"):
        try:
            if not (is_table or (isinstance(given, dict) and _is_enough([*map(column, given)]))):
                raise InputError(f"a row needs {needs}, as in {EXAMPLE}")
            fields = {column(key): value for key, value in dict(given).items()}
            yield _row(f"{name}, {place}", fields, file.parent)
        except InputError as error:
            raise InputError(f"{name}, {place}: {error}") from error
    if not place:
        raise InputError(f"{name} holds no outcomes; write one a line, as in {EXAMPLE}")


def _is_enough(columns: list[str]) -> bool:
    known = {field for field, names in _COLUMNS.items() if not set(names).isdisjoint(columns)}
    return bool(known & {"file", "task_id"} and known & {"passed", "reward"})


def _row(place: str, fields: Mapping[str, Any], folder: Path) -> OutcomeRow:
    file, task_id, trial, passed, reward = (
        next((str(fields[name]).strip() for name in names if fields.get(name) is not None), "")
        for names in _COLUMNS.values()
    )
    if not (file or task_id):
        raise InputError("the row names neither a `file` nor a `task_id`")
    grade = Grade(passed=_passed(passed), reward=_number("reward", reward), task_id=task_name(task_id))
    if (number := _number("trial", trial)) is not None:
        if not number.is_integer():
            raise InputError(f"`trial` is {shorten(trial, 40)!r}; write a whole number")
        grade.trial = int(number)
    if grade.passed is None and grade.reward is not None:
        if grade.reward > 1 + 1e-6:
            raise InputError(f"`reward` is {shorten(reward, 40)}, and a full reward is 1; add a column `passed`")
        grade.passed = grade.reward >= PASS_MARK
    return OutcomeRow(place, file, *_run(file, folder), grade)


def _run(file: str, folder: Path) -> tuple[str, int]:
    """The real path and the run's number. The file may have been written on Windows."""
    if not file:
        return "", 0
    if "\0" in file:
        raise InputError("a path cannot hold a NUL character")
    number = 0
    if not os.path.lexists(folder / well_formed(file)):
        file = os.path.expanduser(file.replace("\\", "/"))  # noqa: PTH111  (Path.expanduser raises on an unknown user)
        if match := re.fullmatch(r"(.+)#([0-9]{1,9})", file):
            file, number = match[1], int(match[2])
    return os.path.realpath(folder / well_formed(file)), number


def _passed(text: str) -> bool | None:
    if text.lower() in _UNKNOWN:
        return None
    if match := re.fullmatch(r"([01])(?:[.,]0*)?", text):
        return match[1] == "1"
    if text.lower() not in _WORDS:
        raise InputError(f"`passed` is {shorten(text, 40)!r}; write true or false, or leave it empty if it is unknown")
    return _WORDS[text.lower()]


def _number(name: str, text: str) -> float | None:
    """A reward is at most 1, so a comma in it is a decimal one."""
    if text.lower() in _UNKNOWN:
        return None
    try:
        number = float(text.replace(",", ".").replace("\u2212", "-").removesuffix("%"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"`{name}` is {shorten(text, 40)!r}, which is not a number")
    return number / 100 if text.endswith("%") else number
