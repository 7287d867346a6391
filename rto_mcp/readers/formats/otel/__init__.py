"""OpenTelemetry spans in the GenAI and OpenInference conventions. Each trace id is a run; origins count spans."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.formats.otel.conventions import kind_of
from rto_mcp.readers.formats.otel.runs import read_run
from rto_mcp.readers.formats.otel.spans import Span, spans_in


def recognises(data: Any) -> bool:
    return any(kind_of(span) for span in spans_in(data))


def read(data: Any, source: Source) -> Iterator[Trace]:
    runs: dict[str, list[Span]] = {}
    for span in sorted(spans_in(data), key=lambda span: span.start.timestamp() if span.start else 0):
        runs.setdefault(span.trace, []).append(span)
    for spans in runs.values():
        if any(map(kind_of, spans)):
            yield read_run(spans, source)
