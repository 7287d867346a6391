"""Text as users really save it, and text made fit to show."""

import json
import re
from pathlib import Path
from typing import IO

from rto_mcp.core.errors import InputError, LimitError

MAX_TEXT_FILE = 64 * 2**20

_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\)|\(B)?")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SURROGATES = re.compile("[\ud800-\udfff]")


def encoding_of(start: bytes) -> str:
    """UTF-8, 16 or 32, with or without a byte order mark, told from the first four bytes."""
    return json.detect_encoding(start)


def decode(data: bytes, errors: str = "replace") -> str:
    """Bytes as text, less any byte order mark."""
    return data.decode(encoding_of(data), errors)


def read_text(path: Path) -> str:
    """A prompt, suite or settings file, with any line endings."""
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_stream(file: IO[bytes], name: str) -> str:
    """The same for an open file, such as standard input."""
    data = file.read(MAX_TEXT_FILE + 1)
    if len(data) > MAX_TEXT_FILE:
        raise LimitError(f"{name} is over the limit of {MAX_TEXT_FILE >> 20} MB")
    if data.startswith(_OFFICE):
        raise InputError(f"{name} is a workbook, an Office document or an archive; export it as CSV or plain text")
    try:
        text = decode(data, "strict")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    if "\0" in text:
        raise InputError(f"{name} is binary; save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def without_escapes(text: str) -> str:
    """Remove colour codes and other terminal sequences. No escape is left, so a second pass changes nothing."""
    return _ESCAPES.sub("", text) if "\x1b" in text else text


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON allows and UTF-8 does not."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or reorder what is shown."""
    return _CONTROLS.sub("", well_formed(without_escapes(text)))


def shorten(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters."""
    line = " ".join(printable(text[: limit * 20]).split())
    return line if len(line) <= limit and len(text) <= limit * 20 else line[: limit - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 step`, `2,000 steps`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shared_start(one: str, other: str) -> int:
    """How many characters the two begin with alike."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
