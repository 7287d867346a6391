"""Read a suite: JSON Lines, a JSON list, or CSV."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.core.redaction import redact
from rto_mcp.core.rows import Row, csv_rows, is_json, json_rows, once_each
from rto_mcp.core.store import first_problem
from rto_mcp.core.text import read_text, shorten, well_formed
from rto_mcp.optimize import checks
from rto_mcp.optimize.suite import ANSWERS, Expect, Task, expected_answer

MOST_TASKS = 10_000
MOST_NAMED = 20
EXAMPLE = '{"task": "What is 17 + 25?", "expect": {"contains": "42"}}'

Warn = Callable[[str], object]
"""It is told of the keys and columns that are not read."""

_SEVERAL = ("contains", "not_contains", "regex", "tool_called")


def read_suite(
    path: Path, access: Access, named: Collection[str] = (), trusted: bool = True, warn: Warn = str
) -> list[Task]:
    """Paths in a suite start from its folder. `named` are the operator's checks."""
    return parse_suite(read_text(path), str(path), path.parent, access, named, trusted, warn)


def parse_suite(
    text: str,
    name: str,
    base: Path,
    access: Access,
    named: Collection[str] = (),
    trusted: bool = True,
    warn: Warn = str,
) -> list[Task]:
    """A suite that is not trusted came from a client, and may run no code of its own choosing."""
    beside: list[str] = []
    rows = json_rows(text, name, "task", beside.append) if is_json(text) else _csv_rows(text, name)
    tasks = _tasks(rows, name, base, access, named, trusted, warn)
    if beside:
        warn(f'{name}: nothing beside "tasks" is read, so not {_quoted(beside)}. Each task has its own "expect".')
    return tasks


def given_suite(tasks: Iterable[Any], named: Collection[str] = (), warn: Warn = str) -> list[Task]:
    """The tasks that a program passed: texts, dicts or `Task`s."""
    rows = ((f"task {number}", task) for number, task in enumerate(tasks, 1))
    return _tasks(rows, "the suite", Path.cwd(), Access(), named, trusted=True, warn=warn)


def _tasks(
    rows: Iterable[Row], name: str, base: Path, access: Access, named: Collection[str], trusted: bool, warn: Warn
) -> list[Task]:
    tasks = []
    unread: list[str] = []
    for place, fields in rows:
        try:
            task = Task.model_validate(fields, context=unread.append).model_copy(deep=False)
            if not trusted and (task.expect.command or task.expect.python):
                raise InputError('a client\'s suite cannot run code; pick a check of the server by name: "check": NAME')
            task.task, task.expect = well_formed(task.task), checks.prepared(task.expect, base, named)
            task.folder = task.folder and _folder(base / Path(task.folder), access)
        except ValidationError as error:
            raise InputError(f"{name}, {place}: {_explained(error)}") from error
        except InputError as error:
            raise InputError(f"{name}, {place}: {error}") from error
        tasks.append(task)
        if len(tasks) > MOST_TASKS:
            raise LimitError(f"{name} is over the limit of {MOST_TASKS:,} tasks")
    if not tasks:
        raise InputError(f"{name} holds no tasks; write one a line, as in {EXAMPLE}")
    if unread:
        warn(f'{name}: not read: {_quoted(unread)}. The checks of "expect" are {", ".join(Expect.model_fields)}.')
    return tasks


def _quoted(keys: Iterable[str]) -> str:
    names = list(dict.fromkeys(keys))
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(repr(shorten(redact(name), 40)) for name in names[:MOST_NAMED]) + more


def _folder(path: Path, access: Access) -> str:
    if not os.path.isdir(folder := access.check(path)):  # noqa: PTH112  (Path.is_dir raises on a name that is too long)
        raise InputError(f"{shorten(str(path), 300)} is not a folder")
    return str(folder.resolve())


def _explained(error: ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "extra_forbidden":
        return f"{shorten(str(problem['loc'][-1]), 40)!r} is no check; expect takes {', '.join(Expect.model_fields)}"
    return f"{first_problem(error).replace('Value error, ', '')}; a task looks like {EXAMPLE}"


def _csv_rows(text: str, name: str) -> Iterator[Row]:
    otherwise = f"is neither JSON nor CSV with a `task` column; a line looks like {EXAMPLE}"
    for place, cells in csv_rows(text, name, lambda header: "task" in header, otherwise):
        try:
            yield place, _fields(cells)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, {place}: {error}") from error


def _fields(cells: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A check that takes several texts may have several columns. Any other that is given twice is an error."""
    fields: dict[str, Any] = {}
    expect: dict[str, Any] = {}
    for column, cell in cells:
        check = re.sub(r"^expect[._]", "", column)
        if column in ("expect", "expected", "answer") and cell.startswith("{"):
            given = json.loads(cell, object_pairs_hook=once_each)
        elif column in ("expect", *ANSWERS):
            given = expected_answer(column, json.loads(cell) if cell.startswith("{") else cell)
        elif check in Expect.model_fields:
            given = {check: json.loads(cell) if check == "json_schema" else cell}
        elif column in fields and column in Task.model_fields:
            raise ValueError(f"{column!r} is given twice")
        else:
            given, fields[column] = {}, cell
        for check, value in given.items():
            if check in expect and check not in _SEVERAL:
                raise ValueError(f"{check!r} is given twice")
            expect[check] = [*_listed(expect[check]), *_listed(value)] if check in expect else value
    return {"task": "", **fields, "expect": expect}


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
