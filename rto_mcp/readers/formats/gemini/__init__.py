"""Gemini CLI's sessions: a log of the changes to a list of messages or, in older versions, that list as a document."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import NextRun, Source
from rto_mcp.readers.formats.gemini.parser import Parser, is_header
from rto_mcp.readers.values import mapping, sequence


def recognises(data: Any) -> bool:
    return any(is_header(record) for record in islice(sequence(data) or [data], 100))


def read(data: Any, source: Source) -> Iterator[Trace]:
    parser = Parser(source)
    for number, record in enumerate(sequence(data) or [data]):
        try:
            if record is not None:
                parser.apply(mapping(record), number)
        except NextRun:
            parser.pause()
            yield parser.out.finish()
            (parser := Parser(source)).apply(record, number)
    parser.pause()
    yield parser.out.finish()
