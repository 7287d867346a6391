"""The trace export of the OpenAI Agents SDK: what `export()` gives for each trace and span. Origins count the items."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.text import count, shorten
from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.content import add_tools, text_of
from rto_mcp.readers.formats.otel.runs import read_run
from rto_mcp.readers.formats.otel.spans import Span
from rto_mcp.readers.values import Object, check_nesting, dig, first, mapping, moment, objects, string

NO_TEXT = "the Agents SDK does not export the prompts and replies of the Responses API"

_KNOWN = ("agent", "function", "generation", "response", "custom", "handoff", "guardrail", "mcp_tools")


def recognises(data: Any) -> bool:
    return any(item.get("object") == "trace.span" and "span_data" in item for item in _items(data))


def read(data: Any, source: Source) -> Iterator[Trace]:
    """The spans say what OpenTelemetry's do, so they are put into its terms."""
    runs: dict[str, list[tuple[Span, Object]]] = {}
    for index, item in enumerate(_items(data)):
        if item.get("object") == "trace.span":
            check_nesting(item)
            span = _span(index, item)
            runs.setdefault(span.trace, []).append((span, mapping(item.get("span_data"))))
    for run in runs.values():
        run.sort(key=lambda pair: pair[0].start.timestamp() if pair[0].start else 0)
        trace = read_run([span for span, _ in run], source)
        trace.format = "openai-agents"
        for span, details in run:
            _add_details(trace, span, details)
        kinds = [string(details.get("type")) for _, details in run]
        if unknown := [kind for kind in kinds if kind not in _KNOWN]:
            trace.warnings.append(
                f"skipped {count(len(unknown), 'span')} of an unknown type ({shorten(unknown[0], 40)})"
            )
        if "generation" not in kinds and "response" not in kinds:
            trace.gaps.append("no span records a reply of the model")
        yield trace


def _items(data: Any) -> list[Object]:
    """One to a line, in a list, or in the batches that the SDK posts."""
    return [
        one
        for item in objects(data if isinstance(data, list) else [data])
        for one in objects(item.get("data")) or [item]
    ]


def _span(index: int, item: Object) -> Span:
    details, error = mapping(item.get("span_data")), mapping(item.get("error"))
    reason = ": ".join(filter(None, (string(error.get("message")), string(dig(error, "data", "error")))))
    return Span(
        index=index,
        trace=string(item.get("trace_id")),
        id=string(item.get("id")),
        parent=string(item.get("parent_id")),
        name=string(details.get("name")),
        start=moment(item.get("started_at")),
        end=moment(item.get("ended_at")),
        attributes=_attributes(details),
        events=[],
        error=reason or None,
    )


def _attributes(details: Object) -> Object:
    match details.get("type"):
        case "agent":
            return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": details.get("name")}
        case "function":
            return {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": details.get("name"),
                "gen_ai.tool.call.arguments": details.get("input"),
                "gen_ai.tool.call.result": details.get("output"),
            }
        case "generation" | "response":
            usage = mapping(details.get("usage"))
            return {
                "gen_ai.operation.name": "chat",
                "gen_ai.request.model": details.get("model"),
                "gen_ai.input.messages": details.get("input"),
                "gen_ai.output.messages": [*map(_message, objects(details.get("output")))],
                "gen_ai.usage.input_tokens": usage.get("input_tokens"),
                "gen_ai.usage.output_tokens": usage.get("output_tokens"),
                "gen_ai.usage.cache_read.input_tokens": dig(usage, "input_tokens_details", "cached_tokens"),
                "gen_ai.usage.cache_creation.input_tokens": dig(usage, "input_tokens_details", "cache_write_tokens"),
            }
    return {}


def _message(output: Object) -> Object:
    """A reply that was streamed is recorded as a response of the Responses API."""
    if output.get("object") != "response":
        return output
    items = objects(output.get("output"))

    def text(kind: str) -> str:
        return "\n".join(
            text_of(first(item, "content", "summary") or None) for item in items if item.get("type") == kind
        )

    calls = [{**item, "id": item.get("call_id")} for item in items if item.get("type") == "function_call"]
    return {"role": "assistant", "content": text("message"), "reasoning": text("reasoning"), "tool_calls": calls}


def _add_details(trace: Trace, span: Span, details: Object) -> None:
    match details.get("type"):
        case "generation":
            add_tools(trace, details.get("tools"))
        case "response" if NO_TEXT not in trace.gaps:
            trace.gaps.insert(0, NO_TEXT)
        case "agent" if span.error:  # the limit on turns, or a guardrail
            trace.success, trace.error = False, span.error
