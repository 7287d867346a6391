"""The rows of a file that a user keeps by hand or in a spreadsheet: JSON Lines, a JSON list, or CSV."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten

Row = tuple[str, Any]
"""Where a row stands, and its fields."""

_BETWEEN = re.compile(r"(?:\s++|(?:#|//|```).*+)*+")  # space, comment lines, and the fences of a pasted block


def is_json(text: str) -> bool:
    return text.startswith(("{", "["), _next_value(text, 0))


def json_rows(text: str, name: str, noun: str, beside: Callable[[str], object] = str) -> Iterator[Row]:
    """Any run of JSON values, so that one object a line and an indented list both serve. `noun` is what a row is.

    Where an object holds the list of rows, `beside` is given each of its other keys.
    """
    position, line = 0, 1
    while (start := _next_value(text, position)) < len(text):
        line += text.count("\n", position, start)
        try:
            value, position = json.JSONDecoder(object_pairs_hook=once_each).raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg})") from error
        except InputError as error:
            raise InputError(f"{name}, line {line}: {error}") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {line}: a value is too long or too deeply nested") from error
        if isinstance(value, dict) and noun not in value and isinstance(value.get(f"{noun}s"), list):
            others, value = value, value.pop(f"{noun}s")
            for key in others:
                beside(key)
        if isinstance(value, list):
            yield from ((f"{noun} {number}", item) for number, item in enumerate(value, 1))
        else:
            yield f"line {line}", value
        line += text.count("\n", start, position)


def csv_rows(text: str, name: str, is_header: Callable[[list[str]], bool], otherwise: str) -> Iterator[Row]:
    """The header is the first row that `is_header` accepts, which also shows the separator.

    The fields of a row are pairs of a column and a cell, and empty cells are left out. With no header, the error
    says `otherwise`.
    """
    lines = io.StringIO(text, newline=None)
    for start, line in enumerate(islice(lines, 20)):
        for separator in ",;\t|":
            header = [column(cell) for cell in next(csv.reader([line[:10_000]], delimiter=separator), [])]
            if is_header(header):
                yield from _table(lines, start + 1, header, separator, name)
                return
    if text.strip():
        raise InputError(f"{name} {otherwise}")


def once_each(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object of JSON. Of two fields with one name, the decoder would keep the last in silence."""
    if len(found := dict(fields)) < len(fields):
        [(twice, _)] = Counter(name for name, _ in fields).most_common(1)
        raise InputError(f"{shorten(redact(twice), 40)}: it is given twice")
    return found


def column(cell: str) -> str:
    """`Task ID` gives `task_id`."""
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').lower())


def _next_value(text: str, position: int) -> int:
    return skipped.end() if (skipped := _BETWEEN.match(text, position)) else position


def _table(lines: Iterable[str], skipped: int, header: list[str], separator: str, name: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in ([cell.strip() for cell in row] for row in reader):
            if any(cells[len(header) :]):
                raise csv.Error("it has more cells than the header; put quotes around a text that holds a separator")
            if any(cells) and cells != ["```"] and list(map(column, cells)) != header:
                yield (
                    f"line {skipped + reader.line_num}",
                    [pair for pair in zip(header, cells, strict=False) if pair[1]],
                )
    except csv.Error as error:
        raise InputError(f"{name}, line {skipped + reader.line_num}: {error}") from error
