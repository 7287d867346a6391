"""Edits to the text of a JSON file that may hold comments. Every other character stays as it is."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple


class Member(NamedTuple):
    """A member of an object or, with no key, an item of an array."""

    key: str
    start: int
    value: int
    end: int


_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TOKEN = re.compile(r"\S")


def without_comments(text: str) -> str:
    """Comments become spaces, so that positions stay as they are."""
    return _STRING_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else re.sub(".", " ", found[0]), text)


def _next_token(bare: str, position: int) -> int:
    found = _TOKEN.search(bare, position)
    return found.start() if found else len(bare)


def _members(bare: str, brace: int) -> Iterator[Member]:
    """The members of the object that opens at `brace`, in valid JSON."""
    decode, separator = json.JSONDecoder().raw_decode, brace
    while bare[separator] != "}" and bare[start := _next_token(bare, separator + 1)] != "}":
        key, key_end = decode(bare, start)
        value = _next_token(bare, _next_token(bare, key_end) + 1)
        end = decode(bare, value)[1]
        yield Member(key, start, value, end)
        separator = _next_token(bare, end)


def member(bare: str, brace: int, key: str) -> Member | None:
    """Of a key given twice, the last counts."""
    return {each.key: each for each in _members(bare, brace)}.get(key)


def insert(text: str, brace: int, members: dict[str, Any], depth: int) -> str:
    """Put members first in an object, indented like the rest of the file."""
    indent = _indent(text)
    lines = json.dumps(members, indent=indent, ensure_ascii=False).split("\n")[1:-1]
    added = "".join(f"\n{indent * depth}{line}" for line in lines)
    ending = "," if any(_members(without_comments(text), brace)) else f"\n{indent * depth}"
    return text[: brace + 1] + added + ending + text[brace + 1 :]


def items(bare: str, bracket: int) -> Iterator[Member]:
    """The items of the array that opens at `bracket`."""
    decode, separator = json.JSONDecoder().raw_decode, bracket
    while bare[separator] != "]" and bare[start := _next_token(bare, separator + 1)] != "]":
        end = decode(bare, start)[1]
        yield Member("", start, start, end)
        separator = _next_token(bare, end)


def append(text: str, bracket: int, value: Any, depth: int) -> str:
    """Put a value last in an array."""
    indent, last = _indent(text), [*items(without_comments(text), bracket)][-1:]
    lines = json.dumps([value], indent=indent, ensure_ascii=False).split("\n")[1:-1]
    place = last[0].end if last else bracket + 1
    return text[:place] + "," * len(last) + "".join(f"\n{indent * depth}{line}" for line in lines) + text[place:]


def without(text: str, ours: Member) -> str:
    """Take a member or an item out, with its comma."""
    bare = without_comments(text)
    before, after = text[: ours.start], text[ours.end :]
    if bare[comma := _next_token(bare, ours.end)] == ",":
        return before + (text[ours.end : comma] + text[comma + 1 :]).lstrip()
    if bare[comma := len(bare[: ours.start].rstrip()) - 1] == ",":
        before = text[:comma] + text[comma + 1 : ours.start]
    return before.rstrip() + after if after.startswith("\n") else before + after


def with_object(text: str) -> str:
    """A file that is empty, or holds only comments, gets an empty object."""
    return text if without_comments(text).strip() else text + ("\n{}\n" if text.strip() else "{}\n")


def difference(before: str, after: str) -> str:
    """The text that one insertion added."""
    start = next((place for place, old in enumerate(before) if old != after[place]), len(before))
    return after[start : start + len(after) - len(before)]


def _indent(text: str) -> str:
    found = re.search(r'^([ \t]++)"', text, re.MULTILINE)
    return found[1] if found else "  "
