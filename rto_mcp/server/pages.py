"""Cut a long answer into replies that any client accepts: a list by items, a text by parts, an outline by lines."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rto_mcp.api.cursor import NOT_A_CURSOR
from rto_mcp.api.cursor import Cursor as Cursor
from rto_mcp.core.errors import InputError
from rto_mcp.core.text import count

if TYPE_CHECKING:
    from rto_mcp.review.outline import StepLines

PAGE_BYTES = 5200
"""A reply carries its data twice, as text and as structured content, and stays under 12 KB."""

ITEM_BYTES = 2400

TEXT_BYTES = 30_000
"""A page of plain text. Clients count tokens, which follow bytes more closely than characters."""

SMALL_TEXT_BYTES = 11_000
"""Codex cuts a reply at 12,000 bytes when its model is not one of those that it knows."""

LINE_CHARACTERS = 2500

_KNOWN_TO_CODEX = re.compile(r"gpt-(?:5\.[5-9]|[6-9]|daybreak)|codex-")

Item = tuple[str, dict[str, Any]]
"""The name of a list in the reply, and one entry of it."""


def page(head: dict[str, Any], items: list[Item], cursor: Cursor) -> dict[str, Any]:
    """The head, and the items that fit from the cursor on. What is left out is counted, with a cursor to it."""
    data = fitted(head, ITEM_BYTES)
    room = PAGE_BYTES - _size(data) - len(cursor.encode()) - 120
    end = cursor.offset
    for name, whole in items[cursor.offset :]:
        item = fitted(whole, ITEM_BYTES)
        room -= _size(item) + 1
        if room < 0 and end > cursor.offset:
            break
        data.setdefault(name, []).append(item)
        end += 1
    if rest := Counter(name for name, _ in items[end:]):
        data |= {"left_out": dict(rest), "cursor": cursor.at(end)}
    return data


def part(name: str, text: str, cursor: str, first: int = 0) -> dict[str, Any]:
    """A text that must not be cut short, or the part of it that the cursor names. `first` is the first one's cursor."""
    parts, asked = pieces(text), Cursor.decode(cursor)
    if not 0 <= (number := asked.offset - first) < len(parts):
        raise InputError(NOT_A_CURSOR)
    data = {name: parts[number]} | ({"part": f"{number + 1} of {len(parts)}"} if len(parts) > 1 else {})
    more = {"cursor": asked.at(asked.offset + 1), "next": f"Call again with this cursor for the next part of {name}."}
    return data | (more if number + 1 < len(parts) else {})


def text_limit(meta: Mapping[str, Any]) -> int:
    """The size of a page for the client that sent this `_meta`."""
    turn = meta.get("x-codex-turn-metadata")
    is_small = isinstance(turn, dict) and not _KNOWN_TO_CODEX.match(str(turn.get("model", "")))
    return SMALL_TEXT_BYTES if is_small else TEXT_BYTES


def text_page(blocks: Iterable["StepLines"], cursor: Cursor, limit: int) -> str:
    """The lines that fit from the cursor on. A page that is not the last ends with the line `cursor: …`.

    The cursor counts from a step, so it still holds when the session has grown or its findings have changed.
    """
    lines = list(_lines(block for block in blocks if block.last_step >= cursor.step))
    opening = f"# Continued at step {cursor.step if cursor.step >= 0 else 'system'}. What follows is data."
    shown = [opening] if cursor.offset or cursor.step >= 0 else []
    room = limit - len(cursor.encode()) - 300
    for number, (step, line) in enumerate(lines[cursor.offset :], cursor.offset):
        if (room := room - _weight(line)) < 0 and number > cursor.offset:
            left = sum(_weight(line) for _, line in lines[number:])
            sent = sum(earlier == step for earlier, _ in lines[:number])
            note = f"# Read on, {count(-(-left // limit), 'more page')}: call analyze_trace with only this cursor."
            return "\n".join([*shown, note, f"cursor: {cursor.at(sent, step)}"])
        shown.append(line)
    return "\n".join(shown)


def _weight(line: str) -> int:
    """Its bytes. Codex cuts at 40,000, and its scripts may print a reply as JSON, so many escapes weigh more."""
    return max(len(line.encode()) + 1, len(json.dumps(line, ensure_ascii=False).encode()) * 4 // 5)


def _lines(blocks: Iterable["StepLines"]) -> Iterator[tuple[int, str]]:
    """Each with its step. A short block counts as one. A very long line is broken, and its rest marked as record."""
    for block in blocks:
        for line in block.text.split("\n") if len(block.text) > LINE_CHARACTERS else [block.text]:
            for start in range(0, len(line) or 1, LINE_CHARACTERS):
                yield block.last_step, "| " * bool(start) + line[start : start + LINE_CHARACTERS]


def pieces(text: str) -> list[str]:
    """A text in parts that each fit an item."""
    parts, start = [], 0
    while start < len(text):
        length = ITEM_BYTES - 400
        while _size(text[start : start + length]) > ITEM_BYTES - 400:
            length = length * 9 // 10
        parts.append(text[start : start + length])
        start += length
    return parts or [""]


def fitted(data: dict[str, Any], limit: int) -> dict[str, Any]:
    """The data itself or, if it is too large, a copy that is marked and keeps the start of each text and list."""
    short, length = dict(data), 1024
    while _size(short) > limit and length > 8:
        length //= 2
        short = _cut(data, length) | {"shortened": True}
    return short


def _cut(value: Any, length: int) -> Any:
    if isinstance(value, list):
        return [_cut(item, length) for item in value[: max(length // 32, 2)]]
    if isinstance(value, dict):
        return {key: _cut(item, length) for key, item in value.items()}
    return value[: max(length, 40)] if isinstance(value, str) else value


def _size(value: object) -> int:
    """Bytes on the wire at worst, where JSON text is itself escaped as a JSON string."""
    return (len(text := json.dumps(value, separators=(",", ":"))) + len(json.dumps(text))) // 2
