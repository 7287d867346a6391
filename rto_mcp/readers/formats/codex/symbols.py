"""The values of a script that is read and not run: JSON's own, and stand-ins for what only a run would show."""

import re
from dataclasses import dataclass
from typing import Any

MAX_TEXT = 4_000_000

_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r?\n)|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}


class TooComplex(Exception):
    """A script is over a limit on the work of reading it."""


@dataclass(frozen=True, slots=True)
class Unknown:
    source: str = ""


@dataclass(frozen=True, slots=True)
class CallValue:
    """What the script's nth call returned, or one field of that."""

    call: int
    field: str = ""


@dataclass(frozen=True, slots=True)
class Json:
    """A value as `JSON.stringify` spells it."""

    value: Any


Piece = str | Unknown | CallValue | Json


@dataclass(frozen=True, slots=True)
class Text:
    """A string that is known only in part."""

    pieces: tuple[Piece, ...]


SPREAD = "..."
"""The key under which an object holds a result that was spread into it."""


def joined(values: list[Any]) -> str | Text:
    """The values as one string."""
    pieces: list[Piece] = []
    for value in values:
        for piece in value.pieces if isinstance(value, Text) else [_piece(value)]:
            if isinstance(piece, str) and pieces and isinstance(pieces[-1], str):
                pieces[-1] += piece
                if len(pieces[-1]) > MAX_TEXT:
                    raise TooComplex
            elif piece != "":
                pieces.append(piece)
        if len(pieces) > 1000:
            raise TooComplex
    return pieces[0] if len(pieces) == 1 and isinstance(pieces[0], str) else Text(tuple(pieces)) if pieces else ""


def _piece(value: Any) -> Piece:
    if isinstance(value, Piece):
        return value
    return str(value) if type(value) in (int, float) else Unknown()


def unescaped(literal: str) -> str:
    """The content of a string literal."""
    if "\\" not in literal:
        return literal
    text = _ESCAPE.sub(_character, literal)
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    if code := escape[1] or escape[2] or escape[3]:
        return chr(int(code, 16))
    return "" if escape[4] else _ESCAPED.get(escape[5], escape[5])
