"""OpenTelemetry's protobuf encoding, turned into its JSON. It needs the extra `otlp`."""

from base64 import b64decode
from collections.abc import Iterator
from importlib import import_module

from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.formats import otel
from rto_mcp.readers.values import Object


def read(data: bytes, source: Source) -> list[Trace]:
    if traces := list(otel.read(_exports(data), source)):
        return traces
    raise InputError("the OTLP protobuf holds no span of a model, a tool or an agent")


def _exports(data: bytes) -> list[Object]:
    try:
        messages = import_module("opentelemetry.proto.trace.v1.trace_pb2")
        protobuf, json_format = (import_module(f"google.protobuf.{name}") for name in ("message", "json_format"))
    except ImportError:
        raise InputError("the file is OTLP protobuf; to read it, run: pip install 'rto-mcp[otlp]'") from None
    try:
        decoded = [json_format.MessageToDict(messages.TracesData.FromString(one)) for one in _messages(data)]
    except (protobuf.DecodeError, UnicodeError) as error:
        raise InputError(f"the OTLP protobuf is damaged, cut off or not of spans ({error})") from error
    for span in (span for one in decoded for span in _spans(one)):
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = b64decode(span[key]).hex()  # OTLP's JSON differs from protobuf's in this
    return decoded


def _messages(data: bytes) -> Iterator[bytes]:
    """The Collector's file exporter puts a length before each. Without those, joined messages merge into one."""
    if data.startswith(b"\n"):
        yield data
        return
    start = 0
    while start < len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4])
        if end > len(data) or end == start + 4:
            raise InputError("the OTLP protobuf is damaged or cut off")
        yield data[start + 4 : end]
        start = end


def _spans(export: Object) -> Iterator[Object]:
    for resource in export.get("resourceSpans", ()):
        for scope in resource.get("scopeSpans", ()):
            yield from scope.get("spans", ())
