"""JSON as other programs write it: decoded with tolerance, and taken apart without trusting any type."""

import json
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from rto_mcp.core import text
from rto_mcp.core.errors import LimitError
from rto_mcp.readers.limits import MAX_NESTING

T = TypeVar("T")
Object = dict[str, Any]

TOO_DEEP = f"JSON is nested deeper than the limit of {MAX_NESTING} levels"

_CONTAINERS = frozenset({dict, list})
_ANYTHING = msgspec.json.Decoder()


def decode(data: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """Decode JSON, with lone surrogates, stray bytes and NaN mended. Anything worse is a ValueError."""
    try:
        try:
            return decoder.decode(data)
        except ValueError:
            return decoder.decode(encode(json.loads(text.decode(data), strict=False, parse_constant=lambda _: None)))
    except RecursionError:
        raise LimitError(TOO_DEEP) from None


def loads(data: bytes) -> Any:
    return decode(data, _ANYTHING)


def encode(value: object) -> bytes:
    return text.well_formed(json.dumps(value, ensure_ascii=False)).encode()


def parsed(value: Any) -> Any:
    """The object or list that a string spells in JSON. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return loads(value.encode())
        except ValueError:
            pass
    return value


def check_nesting(value: Any, room: int = MAX_NESTING) -> None:
    if not room:
        raise LimitError(TOO_DEEP)
    for item in value.values() if isinstance(value, dict) else value:
        if type(item) in _CONTAINERS:
            check_nesting(item, room - 1)


def dig(value: Any, *path: str | int) -> Any:
    """What lies at a path of keys and indices, or None."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
            value = value[key]
        else:
            return None
    return value


def mapping(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: Any) -> list[Object]:
    return [item for item in sequence(value) if isinstance(item, dict)]


def string(value: Any) -> str:
    """A name or an id, which some programs write as a number."""
    return value if isinstance(value, str) else str(value) if type(value) is int else ""


def integer(value: Any) -> int | None:
    """A count or an exit status, however it is spelled."""
    if value is None:
        return None
    if type(value) in (int, float):
        return int(value) if abs(value) < 2**63 else None
    return int(value) if isinstance(value, str) and len(value) < 20 and value.removeprefix("-").isdecimal() else None


def first(record: Object, *keys: str) -> Any:
    """The value under the first of several spellings that is present."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def moment(value: Any) -> datetime | None:
    """An ISO 8601 time, or a Unix time in any unit down to nanoseconds. A time with no zone counts as UTC."""
    try:
        if isinstance(value, str) and not value.isdecimal():
            time = datetime.fromisoformat(value)
            return time if time.tzinfo is UTC else time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if type(value) not in (str, int, float) or not 0 < (seconds := float(value)) < 1e20:
            return None
        while seconds > 1e11:
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        return None
