"""Read a suite: JSON Lines, a JSON list, or CSV."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.core.store import first_problem
from rto_mcp.core.text import read_text, shorten, well_formed
from rto_mcp.optimize import checks
from rto_mcp.optimize.suite import Expect, Task

MOST_TASKS = 10_000
EXAMPLE = '{"task": "What is 17 + 25?", "expect": {"contains": "42"}}'

Row = tuple[str, Any]
"""Where a task stands, and its fields."""

_BETWEEN = re.compile(r"(?:\s++|(?:#|//|```).*+)*+")  # space, comment lines, and the fences of a pasted block


def read_suite(path: Path, access: Access, named: Collection[str] = (), trusted: bool = True) -> list[Task]:
    """Paths in a suite start from its folder. `named` are the operator's checks."""
    return parse_suite(read_text(path), str(path), path.parent, access, named, trusted)


def parse_suite(
    text: str, name: str, base: Path, access: Access, named: Collection[str] = (), trusted: bool = True
) -> list[Task]:
    """A suite that is not trusted came from a client, and may run no code of its own choosing."""
    rows = _json_rows(text, name) if text.startswith(("{", "["), _next_value(text, 0)) else _csv_rows(text, name)
    return _tasks(rows, name, base, access, named, trusted)


def given_suite(tasks: Iterable[Any], named: Collection[str] = ()) -> list[Task]:
    """The tasks that a program passed: texts, dicts or `Task`s."""
    rows = ((f"task {number}", task) for number, task in enumerate(tasks, 1))
    return _tasks(rows, "the suite", Path.cwd(), Access(), named, trusted=True)


def _tasks(
    rows: Iterable[Row], name: str, base: Path, access: Access, named: Collection[str], trusted: bool
) -> list[Task]:
    tasks = []
    for place, fields in rows:
        try:
            task = Task.model_validate(fields).model_copy(deep=False)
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
    return tasks


def _folder(path: Path, access: Access) -> str:
    if not (folder := access.check(path)).is_dir():
        raise InputError(f"{path} is not a folder")
    return str(folder.resolve())


def _explained(error: ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "extra_forbidden":
        return f"{shorten(str(problem['loc'][-1]), 40)!r} is no check; expect takes {', '.join(Expect.model_fields)}"
    return f"{first_problem(error).replace('Value error, ', '')}; a task looks like {EXAMPLE}"


def _json_rows(text: str, name: str) -> Iterator[Row]:
    """Any run of JSON values, so that one object a line and an indented list both serve."""
    position, line = 0, 1
    while (start := _next_value(text, position)) < len(text):
        line += text.count("\n", position, start)
        try:
            value, position = json.JSONDecoder().raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg})") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {line}: a value is too long or too deeply nested") from error
        if isinstance(value, dict) and "task" not in value and isinstance(value.get("tasks"), list):
            value = value["tasks"]
        if isinstance(value, list):
            yield from ((f"task {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"line {line}", value
        line += text.count("\n", start, position)


def _next_value(text: str, position: int) -> int:
    return skipped.end() if (skipped := _BETWEEN.match(text, position)) else position


def _csv_rows(text: str, name: str) -> Iterator[Row]:
    """The header is the first row with a `task` column, which also shows the separator."""
    lines = io.StringIO(text, newline=None)
    for start, line in enumerate(islice(lines, 20)):
        for separator in ",;\t|":
            header = [_column(cell) for cell in next(csv.reader([line[:10_000]], delimiter=separator), [])]
            if "task" in header:
                yield from _table(lines, start + 1, header, separator, name)
                return
    if text.strip():
        raise InputError(f"{name} is neither JSON nor CSV with a `task` column; a line looks like {EXAMPLE}")


def _table(lines: Iterable[str], skipped: int, header: list[str], separator: str, name: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in ([cell.strip() for cell in row] for row in reader):
            if any(cells[len(header) :]):
                raise csv.Error("it has more cells than the header; put quotes around a text that holds a separator")
            if any(cells) and cells != ["```"] and list(map(_column, cells)) != header:
                yield f"line {skipped + reader.line_num}", _fields(zip(header, cells, strict=False))
    except (csv.Error, json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{name}, line {skipped + reader.line_num}: {error}") from error


def _column(cell: str) -> str:
    name = re.sub(r"[\s-]+", "_", cell.strip().strip('"').lower())
    return "expect" if name in ("expected", "answer") else re.sub(r"^expect[._]", "", name)


def _fields(cells: Iterable[tuple[str, str]]) -> dict[str, Any]:
    fields: dict[str, Any] = {"task": "", "expect": {}}
    for column, cell in cells:
        if not cell:
            continue
        if column == "expect":
            fields["expect"] |= json.loads(cell) if cell.startswith("{") else {"contains": cell}
        elif column in Expect.model_fields:
            fields["expect"][column] = json.loads(cell) if column == "json_schema" else cell
        else:
            fields[column] = cell
    return fields
