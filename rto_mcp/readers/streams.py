"""From the bytes of a file, however compressed or encoded, to lines of UTF-8 within the limits."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.core.text import encoding_of
from rto_mcp.readers.limits import MAX_BLANK_LINES, MAX_DOCUMENT, MAX_FILE, MAX_LINE, MB

SQLITE = b"SQLite format 3\0"
GZIP = b"\x1f\x8b"
ZSTD = b"\x28\xb5\x2f\xfd"
ZIP = b"PK\x03\x04"
# Perhaps a length, and then protobuf's tags for `resource_spans` and what is in it. No text has that of field 2, 0x12.
OTLP = re.compile(rb"(?:[\x00-\x08]...)?\n[\x80-\xff]{0,4}[\x01-\x7f](?:\x12|\n.*\x12)", re.DOTALL)
_CHUNK = 2**18
_SHORTEST_RECORD = 8


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file that can seek. A failure to open or read it is an InputError."""
    try:
        if "\0" in str(path):
            raise InputError("a path cannot hold a NUL character")
        with path.open("rb", buffering=_CHUNK) as file:
            yield file if file.seekable() else io.BytesIO(whole(chunks(file)))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from error


def peek(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(256)
    file.seek(0)
    return start


def is_database(path: Path) -> bool:
    with suppress(InputError):
        if os.path.isfile(path):  # noqa: PTH113 - false for a name too long
            with opened(path) as file:
                return peek(file).startswith(SQLITE)
    return False


def checked_size(file: IO[bytes]) -> int:
    size = file.seek(0, io.SEEK_END)
    if size > MAX_FILE:
        raise LimitError(f"the file is over the limit of {MAX_FILE // MB:,} MB; split it")
    return size


def is_plain(start: bytes) -> bool:
    """Whether a file that begins so is uncompressed UTF-8, which can be read on from any offset."""
    return not start.startswith((GZIP, ZSTD, ZIP)) and encoding_of(start).startswith("utf-8")


def unpacked(file: IO[bytes]) -> tuple[IO[bytes], bytes]:
    """The same content, unpacked as it is read, and its first bytes."""
    checked_size(file)
    start = peek(file)
    if start.startswith((GZIP, ZSTD)):
        from rto_mcp.readers.packing import unpack

        content = io.BufferedReader(_Chunks(unpack(file, start.startswith(GZIP))), _CHUNK)
        return content, content.peek()[:256]
    return file, start


def as_utf8(file: IO[bytes]) -> IO[bytes]:
    """The same content, unpacked and recoded as it is read, less any byte order mark."""
    file, start = unpacked(file)
    if (encoding := encoding_of(start)) == "utf-8":  # it is parsed as it is
        return file
    recoded = (text.encode() for text in codecs.iterdecode(chunks(file), encoding, "replace"))
    return io.BufferedReader(_Chunks(recoded), _CHUNK)


def first_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Lines to tell the format by. One that is over the limit comes in pieces, since it may be a whole document."""
    return iter(partial(file.readline, MAX_LINE + 1), b"")


def lines(file: IO[bytes]) -> Iterator[bytes]:
    blank = 0
    while line := file.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise LimitError(f"a line is over the limit of {MAX_LINE // MB} MB; remove or shorten it")
        if len(line) < _SHORTEST_RECORD and (blank := blank + 1) > MAX_BLANK_LINES:
            raise LimitError(f"over the limit of {MAX_BLANK_LINES:,} lines that are blank or nearly so; remove them")
        yield line


def whole(parts: Iterable[bytes]) -> bytes:
    buffer = io.BytesIO()
    for part in parts:
        buffer.write(part)
        if buffer.tell() > MAX_DOCUMENT:
            raise LimitError(f"the input is over the limit of {MAX_DOCUMENT // MB} MB for one document; split it")
    return buffer.getvalue()


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK), b"")


class _Chunks(io.RawIOBase):
    """Pieces of bytes as a stream."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._rest or next(self._chunks, b"")
        size = min(len(buffer), len(chunk))
        buffer[:size], self._rest = chunk[:size], chunk[size:]
        return size
