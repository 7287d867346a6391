"""Reading the formats that have one record to a line."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import islice

from rto_mcp.core.errors import LimitError
from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import LineParser, LineReader, NextRun, Source
from rto_mcp.readers.limits import MAX_LINE
from rto_mcp.readers.registry import line_reader
from rto_mcp.readers.values import loads

SNIFFED_LINES = 1000
HALF_WRITTEN = "that is only half written"


def sniff(lines: Iterator[bytes]) -> tuple[LineReader | None, list[bytes]]:
    """The reader that knows one of the first lines, and the lines that were taken to find it."""
    taken: list[bytes] = []
    size = 0
    for line in islice(lines, SNIFFED_LINES):
        taken.append(line)
        size += len(line)
        text = line.removeprefix(codecs.BOM_UTF8).strip()
        opens_document = size == len(line) and (text in (b"[", b"{") or text.startswith(b"[{"))
        if opens_document or size > MAX_LINE:
            break
        if text.startswith(b"{") and text.endswith(b"}"):
            try:
                if reader := line_reader(loads(text)):
                    return reader, taken
            except ValueError:
                continue
    return None, taken


def feed(parser: LineParser, line: bytes, number: int) -> None:
    """Give a parser one line. A damaged line is counted and passed over."""
    if line.isspace():
        return
    try:
        parser.feed(line, number)
    except LimitError as error:
        raise LimitError(f"line {number + 1}: {error}") from None
    except ValueError:
        if line.removeprefix(codecs.BOM_UTF8).strip():
            reason = "with no valid record" if line.endswith(b"\n") else HALF_WRITTEN
            parser.out.skip("line", reason, f"line {number + 1}")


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


def _finish(parser: LineParser) -> Trace:
    parser.pause()
    trace = parser.out.finish()
    if not trace.steps:
        trace.warnings.append("the session has no messages")
    return trace
