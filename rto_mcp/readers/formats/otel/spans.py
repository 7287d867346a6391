"""One shape for a span, from OTLP and Tempo exports, Jaeger's JSON, and the flat lists that SDKs dump."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any

from rto_mcp.readers.values import (
    Object,
    check_nesting,
    dig,
    first,
    integer,
    mapping,
    moment,
    objects,
    sequence,
    string,
)

# The keys that lead from the top of an export down to its spans.
_CONTAINERS = (
    "resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans",
    "data", "result", "trace", "traces", "spans", "child_spans",
)  # fmt: skip
_LOG_CONTAINERS = ("resourceLogs", "resource_logs", "scopeLogs", "scope_logs", "logRecords", "log_records")
_MAX_DEPTH = 50


@dataclass(frozen=True)
class Span:
    index: int
    trace: str
    id: str
    parent: str
    name: str
    start: datetime | None
    end: datetime | None
    attributes: Object
    events: list[tuple[str, Object]]
    error: str | None


def spans_in(data: Any) -> Iterator[Span]:
    for index, raw in enumerate(chain(_raw_spans(data, _MAX_DEPTH), _logged_requests(data))):
        attributes = _attributes(first(raw, "attributes", "tags", "span_attributes"))
        events = [_event(event) for event in objects(first(raw, "events", "span_events", "logs"))]
        parent = first(raw, "parentSpanId", "parent_span_id", "parent_id", "parentId")
        yield Span(
            index=index,
            trace=string(first(raw, "traceId", "traceID", "trace_id") or dig(raw, "context", "trace_id")),
            id=string(_id(raw)),
            parent=string(parent or dig(raw, "parent", "span_id") or dig(raw, "references", 0, "spanID")),
            name=string(first(raw, "name", "operationName", "span_name")),
            start=moment(
                first(raw, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp")
            ),
            end=moment(first(raw, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")),
            attributes=attributes,
            events=events,
            error=_error(raw, attributes, events),
        )


def _raw_spans(value: Any, room: int) -> Iterator[Object]:
    for item in objects(value if isinstance(value, list) else [value]) if room else ():
        if _id(item) is not None and not _event_name(item):
            yield item
        for key in _CONTAINERS:
            if key in item:
                yield from _raw_spans(item[key], room - 1)


def _logs(value: Any, room: int) -> Iterator[Object]:
    for item in objects(value if isinstance(value, list) else [value]) if room else ():
        if _event_name(item):
            yield item
        for key in _LOG_CONTAINERS:
            if key in item:
                yield from _logs(item[key], room - 1)


def _event_name(raw: Object) -> str:
    """The name of a log record that holds a request's content. Other records, and spans, have none."""
    name = first(raw, "eventName", "event_name")
    if name is None and "body" in raw:
        name = _attributes(raw.get("attributes")).get("event.name")
    return name if isinstance(name, str) and name.startswith("gen_ai.") else ""


def _logged_requests(data: Any) -> Iterator[Object]:
    """Content may be in log records: one for a request, or one for each message. Each request becomes a span."""
    requests: dict[object, Object] = {}
    for number, log in enumerate(_logs(data, _MAX_DEPTH)):
        name, span = _event_name(log), string(_id(log))
        if name.endswith(("operation.details", ".message", ".choice")):
            check_nesting([log.get("body")])
            request = requests.setdefault(
                number if name.endswith("details") else span,
                {
                    "trace_id": first(log, "traceId", "trace_id"),
                    "span_id": f"{span}-log-{number}",
                    "parent_id": span,
                    "timestamp": first(log, "timeUnixNano", "time_unix_nano", "timestamp"),
                    "attributes": {"gen_ai.operation.name": "chat"},
                    "events": [],
                },
            )
            body = mapping(_plain(log.get("body")))
            content = body if name.endswith("details") else {"content": body, "id": body.get("id")}
            request["events"].append({"name": name, "attributes": {**_attributes(log.get("attributes")), **content}})
    return iter(requests.values())


def _id(raw: Object) -> Any:
    return first(raw, "spanId", "spanID", "span_id") or dig(raw, "context", "span_id")


def _attributes(given: Any) -> Object:
    """Attributes by dotted name, whether they come as a list of pairs, flat, or nested as Phoenix has them."""
    check_nesting([given])
    if isinstance(given, list):
        return {string(pair.get("key")): _plain(pair.get("value")) for pair in objects(given)}
    flat: Object = {}
    for key, value in mapping(given).items():
        flat[key] = value
        if isinstance(value, dict):
            flat.update((f"{key}.{inner}", item) for inner, item in _attributes(value).items())
    return flat


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    [(kind, inner)] = value.items()
    if kind in ("arrayValue", "array_value"):
        return [_plain(item) for item in sequence(dig(inner, "values"))]
    if kind in ("kvlistValue", "kvlist_value"):
        return _attributes(sequence(dig(inner, "values")))
    return inner if kind.endswith(("Value", "_value")) else value


def _event(event: Object) -> tuple[str, Object]:
    attributes = _attributes(first(event, "attributes", "fields"))
    return string(first(event, "name", "event_name") or attributes.get("event")), attributes


def _error(raw: Object, attributes: Object, events: list[tuple[str, Object]]) -> str | None:
    status = mapping(raw.get("status"))
    code = first(status, "code", "status_code") or raw.get("status_code") or attributes.get("otel.status_code")
    failed = integer(code) == 2 or "ERROR" in string(code).upper() or attributes.get("error") in (True, "true")
    if not failed and not attributes.get("error.type") and attributes.get("gen_ai.tool.status") != "error":
        return None
    reasons = (
        first(status, "message", "description") or raw.get("status_message"),
        *(fields.get("exception.message") for _, fields in events),
        first(attributes, "otel.status_description", "error.type"),
    )
    return next(filter(None, map(string, reasons)), "error")
