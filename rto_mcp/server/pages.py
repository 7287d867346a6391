"""Cut a long answer into replies that any client accepts.

A cursor holds what was asked and how far the answer got, so the server keeps nothing between pages.
"""

import base64
import json
from collections import Counter
from typing import Any

from pydantic import Field, ValidationError

from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data

PAGE_BYTES = 5200
"""A reply carries its data twice, as text and as structured content, and stays under 12 KB."""

ITEM_BYTES = 2400

Item = tuple[str, dict[str, Any]]
"""The name of a list in the reply, and one entry of it."""


class Cursor(Data):
    source: str = ""
    steps: str = ""
    job: str = ""
    offset: int = Field(default=0, ge=0)

    def encode(self) -> str:
        return base64.urlsafe_b64encode(json.dumps(self.model_dump(exclude_defaults=True)).encode()).decode()

    @classmethod
    def decode(cls, text: str) -> "Cursor":
        try:
            return cls.model_validate(json.loads(base64.urlsafe_b64decode(text)))
        except (ValueError, ValidationError, RecursionError) as error:
            raise InputError("this is not a cursor that analyze_trace returned; call it again without one") from error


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
        data |= {"left_out": dict(rest), "cursor": cursor.model_copy(update={"offset": end}).encode()}
    return data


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
        short = {key: _cut(value, length) for key, value in data.items()} | {"shortened": True}
    return short


def _cut(value: Any, length: int) -> Any:
    if isinstance(value, list):
        return [_cut(item, length) for item in value[: max(length // 32, 2)]]
    return value[: max(length, 40)] if isinstance(value, str) else value


def _size(value: object) -> int:
    """Bytes on the wire at worst, where JSON text is itself escaped as a JSON string."""
    return (len(text := json.dumps(value, separators=(",", ":"))) + len(json.dumps(text))) // 2
