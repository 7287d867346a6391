"""Recovers the result of each call in a script from what the script printed."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from rto_mcp.readers.content import text_of
from rto_mcp.readers.formats.codex.script import Print
from rto_mcp.readers.formats.codex.symbols import SPREAD, CallValue, Json, Piece, Unknown, unescaped
from rto_mcp.readers.values import integer, parsed

_NUMBERS = ("exit_code", "session_id")
_NUMBER = re.compile(r"-?\d{1,10}|undefined|null|[a-z ]{0,12}\Z|")
_TRUNCATED = re.compile(r"Warning: truncated output[^\n]*\n(?:Total output lines[^\n]*\n)?\n?")
_CUT_JSON = re.compile(
    r'\{"chunk_id".{0,100}?"(exit_code|session_id)": ?(-?\d{1,10}).{0,100}?"output": ?"(.*?)(?:"\})?$'
)

Found = list[tuple[CallValue, Any]]


@dataclass
class Printed:
    output: str | None = None
    exit_code: int | None = None
    session_id: int | None = None
    shows_session: bool = False
    """Whether the script would have printed a session's id, had the command still been running."""


@dataclass
class Printout:
    """What one script has printed so far."""

    prints: list[Print]
    results: dict[int, Printed] = field(default_factory=lambda: defaultdict(Printed))
    rest: list[str] = field(default_factory=list)
    """The blocks that belong to no call for certain."""
    _next: int = 0

    def add(self, blocks: list[str]) -> None:
        """Each `text` of a script makes a block, unless Codex cut the output, which joins them."""
        if blocks and (warning := _TRUNCATED.match(blocks[0])):
            self._add_joined("\n".join([blocks[0][warning.end() :], *blocks[1:]]))
            return
        unsure = [one for one in self.prints if not one.is_certain and _is_bare_output(one.pieces)]
        if len({one.pieces for one in unsure}) > 1 and len(blocks) < len(self.prints):
            self.rest += blocks  # there is no telling which were left out
        else:
            self.rest += [block for block in blocks if not self._place(block)]

    def assign(self, call: int, text: str) -> Printed:
        """Take a text for all that one call returned."""
        self._keep([(CallValue(call), as_json(text))])
        return self.results[call]

    def clear(self) -> None:
        """Forget what has become steps."""
        self.results.clear()
        self.rest.clear()

    def _add_joined(self, text: str) -> None:
        pieces = [piece for one in self.prints if one.is_certain for piece in ("\n", *one.pieces)][1:]
        holes = [piece for piece in pieces if not isinstance(piece, str)]
        if len(holes) > 1 and text.count('\n{"') == len(self.prints) - 1 and text.startswith('{"'):
            self.add(re.split(r'\n(?=\{")', text))
            return
        merged = _with_literals_merged(pieces)
        is_labelled = all(piece.strip() for piece in merged[1:-1] if isinstance(piece, str))
        if is_labelled and (found := _match(merged, text)) is not None:
            self._keep(found)
        else:
            self.rest.append(text)

    def _place(self, block: str) -> bool:
        """Try the prints that are still to come, and then those of a loop that may have gone round again."""
        again = (at for at in range(self._next) if not self.prints[at].is_certain)
        for at in (*range(self._next, len(self.prints)), *again):
            pieces, is_certain = self.prints[at]
            says_something = is_certain or not all(isinstance(piece, Unknown) for piece in pieces)
            if says_something and (found := _match(pieces, block)) is not None:
                self._next = at + 1
                self._keep(found)
                return bool(found) or all(isinstance(piece, str) for piece in pieces)
        return False

    def _keep(self, found: Found) -> None:
        for result, value in found:
            printed = self.results[result.call]
            if not result.field:
                is_command = isinstance(value, dict) and "output" in value and not value.keys().isdisjoint(_NUMBERS)
                fields = {name: value.get(name) for name in ("output", *_NUMBERS)} if is_command else {"output": value}
                self._keep([(CallValue(result.call, name), item) for name, item in fields.items()])
            elif result.field == "exit_code":
                printed.exit_code = integer(value)
            elif result.field == "session_id":
                printed.session_id, printed.shows_session = integer(value), True
            elif result.field in ("output", "content", "structuredContent"):
                printed.output = (printed.output or "") + text_of(value)


def _is_bare_output(pieces: tuple[Piece, ...]) -> bool:
    return len(pieces) == 1 and isinstance(pieces[0], CallValue) and pieces[0].field == "output"


def _with_literals_merged(pieces: list[Piece]) -> tuple[Piece, ...]:
    merged: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, str) and merged and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    return tuple(merged)


def _match(pieces: tuple[Piece, ...], text: str) -> Found | None:
    """The value of each result in a text that was printed from these pieces, or None if it was not."""
    found: Found = []
    start = 0
    for at, piece in enumerate(pieces):
        following = pieces[at + 1] if at + 1 < len(pieces) else None
        if isinstance(piece, str):
            end = start + len(piece) if text.startswith(piece, start) else -1
        elif isinstance(piece, CallValue) and piece.field in _NUMBERS:
            end = number.end() if (number := _NUMBER.match(text, start)) else -1
        elif isinstance(following, str):
            end = (text.rfind if at + 2 == len(pieces) else text.find)(following, start)
        else:
            end = start if isinstance(piece, Unknown) and following else len(text)
        if end < 0:
            return None
        if isinstance(piece, CallValue) and piece.field:
            found.append((piece, text[start:end]))
        elif isinstance(piece, CallValue | Json):
            found += _inside(piece.value if isinstance(piece, Json) else piece, as_json(text[start:end]))
        start = end
    return found if start == len(text) else None


def as_json(text: str) -> Any:
    """The value that a text spells, also where a command's result was cut in the middle. Else the text."""
    value = parsed(text)
    if isinstance(value, str) and (cut := _CUT_JSON.match(text.replace("\n", "\\n"))):
        return {cut[1]: cut[2], "output": unescaped(cut[3])}
    return value


def _inside(shape: Any, value: Any) -> Found:
    """The results in a JSON value that has this shape."""
    if isinstance(shape, CallValue):
        return [(shape, value)]
    if isinstance(shape, list) and isinstance(value, list):
        return [pair for inner, item in zip(shape, value, strict=False) for pair in _inside(inner, item)]
    if isinstance(shape, dict) and isinstance(value, dict):
        if value.get("status") == "rejected" and "value" in shape:
            return _inside(shape["value"], f"Error: {text_of(value.get('reason'))}")
        return [pair for key in shape for pair in _inside(shape[key], value if key == SPREAD else value.get(key))]
    return []
