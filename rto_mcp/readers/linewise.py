"""Reading the formats that have one record to a line."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO

from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.core.trace import Trace
from rto_mcp.readers import streams
from rto_mcp.readers.base import LineParser, LineReader, NextRun, Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.coverage import NO_MESSAGES
from rto_mcp.readers.limits import MAX_LINE
from rto_mcp.readers.registry import line_reader, text_reader
from rto_mcp.readers.values import loads

SNIFFED_LINES = 1000
HALF_WRITTEN = "that is only half written"

_OPENS_DOCUMENT = re.compile(rb"\s*(?:[\[{]\s*$|\[\{)")
_OBJECT = re.compile(rb"\s*\{")
_WORDS = re.compile(rb'[^\s,:] [^\s]|"(?:role|call_id|tool_use_id)"')


def sniff(file: IO[bytes]) -> tuple[LineReader | None, list[bytes]]:
    """The reader that knows one of the first lines, and the bytes that were taken to find it."""
    taken: list[bytes] = []
    size = 0
    for line in islice(streams.first_lines(file), SNIFFED_LINES):
        taken.append(line)
        size += len(line)
        if size > MAX_LINE or (size == len(line) and _OPENS_DOCUMENT.match(line)):
            break
        if _OBJECT.match(line):
            try:
                if reader := line_reader(loads(line)):
                    return None if text_reader(b"".join(taken)) else reader, taken  # Markdown may quote a record
            except ValueError:
                continue
    return None, taken


def feed(parser: LineParser, line: bytes, number: int) -> None:
    """Give a parser one line. A damaged line is counted and passed over."""
    if line.isspace():
        return
    coverage = parser.out.coverage
    lost = coverage.lost
    try:
        parser.feed(line, number)
    except LimitError as error:
        raise LimitError(f"line {number + 1}: {error}") from None
    except ValueError:
        is_whole = line.endswith(b"\n")
        reason = "with no valid record" if is_whole else HALF_WRITTEN
        parser.out.skip("line", reason, f"line {number + 1}", harmless=not is_whole)
    else:
        if coverage.lost > lost and not _WORDS.search(line):  # ids and numbers alone are no part of a conversation
            coverage.lost = lost


def read_lines(reader: LineReader, lines: Iterable[bytes], source: Source) -> list[Trace]:
    traces = []
    parser = reader.Parser(source)
    for number, line in enumerate(lines):
        try:
            feed(parser, line, number)
        except NextRun:
            traces.append(_finish(parser))
            parser = reader.Parser(source)
            feed(parser, line, number)
    return [*traces, _finish(parser)]


def read_subagent(source: Source, parent: Builder) -> Trace | None:
    """The first run in a subagent's file. If it cannot be read, or is of no line format, the parent gets a warning."""
    path = source.path or Path()
    with suppress(InputError), streams.opened(path) as file:
        content = streams.as_utf8(file)
        reader, taken = sniff(content)
        if reader:
            return read_lines(reader, chain(taken, streams.lines(content)), source)[0]
        if not taken:  # it has only just been started
            return None
    parent.skip("subagent file", "that cannot be read", path.name, harmless=True)
    return None


def _finish(parser: LineParser) -> Trace:
    parser.pause()
    trace = parser.out.finish()
    if not trace.steps:
        trace.warnings.append(NO_MESSAGES)
    return trace
