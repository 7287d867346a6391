"""Reading the formats that are parsed whole: one JSON value, a series of them, or Markdown."""

import io
from typing import Any

import msgspec

from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.core.text import count, decode
from rto_mcp.core.trace import Trace
from rto_mcp.readers import streams
from rto_mcp.readers.base import Source
from rto_mcp.readers.coverage import NOT_UNDERSTOOD, is_much
from rto_mcp.readers.limits import MAX_TEXT_LINES
from rto_mcp.readers.linewise import read_lines
from rto_mcp.readers.registry import document_reader, line_reader, text_reader
from rto_mcp.readers.values import check_nesting, encode, loads

SNIFFED = 5000  # lines or entries with nothing known in them, after which a file is taken to be something else


def read_document(data: bytes, source: Source) -> list[Trace]:
    if reader := text_reader(data):
        data = data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")
        if data.count(b"\n") > MAX_TEXT_LINES:
            raise LimitError(f"the Markdown is over the limit of {MAX_TEXT_LINES:,} lines; split it")
        return list(reader.read(data.decode(errors="replace"), source))
    value, damaged = _parse(data)
    traces = read_value(value, source)
    if not traces:
        check_nesting([value])
        raise InputError(
            "the JSON is not in a known trace format; give a session file or a list of messages with role and content"
        )
    if damaged:
        skipped = f"{count(len(damaged), 'line')} with no valid record (line {damaged[0]})"
        traces[0].warnings.append(f"skipped {skipped}")
        if is_much(len(damaged), sum(len(trace.steps) for trace in traces)):
            traces[0].gaps.append(f"{NOT_UNDERSTOOD}: {skipped}")
    return traces


def read_value(value: Any, source: Source) -> list[Trace]:
    """The runs in a JSON value: one that a reader knows, or a list of such values."""
    if reader := document_reader(value[:SNIFFED] if isinstance(value, list) else value):
        return list(reader.read(value, source))
    items = value if isinstance(value, list) else [value]
    if by_line := next(filter(None, map(line_reader, items[:SNIFFED])), None):
        return read_lines(by_line, (b"\n" if item is None else encode(item) + b"\n" for item in items), source)
    return _each_run(value, source) if isinstance(value, list) else []


def _each_run(items: list[Any], source: Source) -> list[Trace]:
    traces: list[Trace] = []
    unknown = 0
    for item in items:
        if isinstance(item, dict | list) and item and (reader := document_reader(item)):
            traces.extend(reader.read(item, source))
        else:
            unknown += item is not None
            if unknown == SNIFFED and not traces:
                break
    if traces and unknown:
        traces[0].warnings.append(f"skipped {count(unknown, 'record')} of an unknown type")
    return traces


def _parse(data: bytes) -> tuple[Any, list[int]]:
    """One JSON value, or the list of a series, and the numbers of any lines that are not JSON."""
    if not data or data.isspace():
        raise InputError("the file is empty; there is no run to read")
    try:
        return loads(data), []
    except LimitError:
        raise
    except ValueError as error:
        problem = str(error)
    first_line = io.BytesIO(data.lstrip()).readline().strip()
    if first_line.endswith((b"{", b"[")) or first_line.startswith(b"[{"):
        try:
            return msgspec.json.Decoder().decode_lines(data), []
        except (ValueError, RecursionError):
            if first_line.endswith((b"{", b"[", b",")):
                raise InputError(f"the JSON is damaged or cut off: {problem}") from None
    values, damaged = _parse_lines(data)
    if any(values):
        return values, damaged
    if first_line.startswith((b'{"', b"[{")):
        raise InputError(f"the JSON is damaged or cut off: {problem}")
    kind = "binary" if b"\0" in data[:256] else "not JSON"
    raise InputError(f"the file is {kind}, so it is not a trace; give a session file in JSON or JSON Lines")


def _parse_lines(data: bytes) -> tuple[list[Any], list[int]]:
    """The value on each line. A line without one gives None, so that indices are line numbers."""
    values: list[Any] = []
    damaged: list[int] = []
    for line in streams.lines(io.BytesIO(data)):
        value = None
        try:
            value = loads(line) if decode(line[:256]).lstrip()[:1] in ("{", "[") else None
        except LimitError:
            raise
        except ValueError:
            pass
        values.append(value)
        if value is None and line.strip():
            damaged.append(len(values))
            if len(damaged) == SNIFFED and not any(values):
                break
    return values, damaged
