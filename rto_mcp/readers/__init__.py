"""Turn a file of any known format into traces. The format is recognised by content."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.core.text import printable
from rto_mcp.core.trace import Trace
from rto_mcp.readers import streams
from rto_mcp.readers.base import Permits, Reader, Source
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.coverage import NO_MESSAGES
from rto_mcp.readers.documents import read_document
from rto_mcp.readers.linewise import read_lines, sniff
from rto_mcp.readers.values import TOO_DEEP, encode

__all__ = ["Builder", "Outcome", "Reader", "Source", "read_bytes", "read_data", "read_file"]


def read_file(path: Path | str, permits: Permits | None = None) -> list[Trace]:
    """The runs in a file: at least one, or an InputError.

    `permits` is asked before any other file is opened, such as a subagent's transcript.
    """
    source = Source(str(path), path := Path(path), permits)
    with naming(source.name):
        if streams.is_database(path) or streams.is_database(path.parent):
            from rto_mcp.readers.formats.opencode.store import read_store

            return _identified(read_store(path), source)
        with streams.opened(path) as file:
            return _read(file, source)


def read_bytes(data: bytes, source: str = "-") -> list[Trace]:
    """The runs in the content of a file. No other file is opened."""
    with naming("standard input" if source == "-" else source):
        return _read(io.BytesIO(data), Source(source))


def read_data(data: object, source: str = "") -> list[Trace]:
    """The runs in a JSON value, such as a list of messages."""
    with naming(source or "messages"):
        try:
            content = encode(data)
        except RecursionError:
            raise LimitError(TOO_DEEP) from None
        except (TypeError, ValueError) as error:
            raise InputError(f"only JSON data can be read: {error}") from error
        return _identified(read_document(content, Source(source)), Source(source))


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Begin the message of any InputError with the name of the input."""
    try:
        yield
    except InputError as error:
        raise type(error)(printable(f"{name}: {error}").replace("\n", " ")) from error
    except MemoryError:
        raise LimitError(printable(f"{name}: there is not enough memory to read it; split it, or free some")) from None


def _read(file: IO[bytes], source: Source) -> list[Trace]:
    if streams.peek(file).startswith(streams.ZIP):
        from rto_mcp.readers.formats.inspect_log import read_archive

        return _identified(read_archive(file, source), source)
    content, start = streams.unpacked(file)
    if start.startswith(streams.SQLITE):
        raise InputError("a SQLite database is read only where it lies, and not compressed; name its file")
    if streams.OTLP.match(start):
        from rto_mcp.readers.formats import otlp

        return _identified(otlp.read(streams.whole(streams.chunks(content)), source), source)
    content = streams.as_utf8(file)
    reader, taken = sniff(content)
    if reader:
        return _identified(read_lines(reader, chain(taken, streams.lines(content)), source), source)
    return _identified(read_document(streams.whole(chain(taken, streams.chunks(content))), source), source)


def _identified(traces: list[Trace], source: Source) -> list[Trace]:
    """Refuse a file of which nothing was understood. A run with no id of its own gets one from its content."""
    gaps = [gap for trace in traces for gap in trace.gaps if gap != NO_MESSAGES]
    if gaps and all(step.marker for trace in traces for step in trace.steps):
        raise InputError(f"it looks like {traces[0].format}, but no message or call could be read: {gaps[0]}")
    for number, trace in enumerate(traces, 1):
        trace.number = number if len(traces) > 1 else 0
        trace.source = trace.source or source.name
        if not trace.session_id:
            checksum = zlib.crc32("\n".join(text for step in trace.steps for text in step.texts()).encode())
            trace.session_id = f"{trace.format}-{len(trace.steps)}-{checksum:08x}"
    return traces
