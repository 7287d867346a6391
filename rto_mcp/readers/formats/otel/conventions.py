"""What a span's attributes mean. Every convention is turned into chat messages."""

from typing import Any, Literal

from rto_mcp.readers.builder import Tokens
from rto_mcp.readers.content import text_of
from rto_mcp.readers.formats.otel.spans import Span
from rto_mcp.readers.values import Object, dig, first, integer, mapping, objects, parsed, sequence, string

Kind = Literal["model", "tool", "agent"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "completion", "generate_content", "call_llm", "llm"), "model"),
    **dict.fromkeys(("execute_tool", "tool", "retriever"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
}
_KIND_KEYS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type")
_MODEL_SIGNS = ("gcp.vertex.agent.llm_request", "gen_ai.prompt.0.role", "gen_ai.request.model")
_ADK = "gcp.vertex.agent"
_MAX_PATH = 12


def kind_of(span: Span) -> Kind | None:
    names = [string(span.attributes[key]).lower() for key in _KIND_KEYS if key in span.attributes]
    if names:
        return next((_KINDS[name] for name in names if name in _KINDS), None)
    if "gen_ai.tool.name" in span.attributes:
        return "tool"
    return "model" if any(key in span.attributes for key in _MODEL_SIGNS) else None


def details(span: Span) -> Object:
    """A span's attributes with those of its events, where some libraries put the content."""
    merged = {key: value for _, fields in span.events for key, value in fields.items() if key.startswith("gen_ai.")}
    return {**merged, **span.attributes}


def inputs(span: Span) -> list[Object]:
    """The messages that were sent, led by any system prompt."""
    fields = details(span)
    request = mapping(parsed(fields.get(f"{_ADK}.llm_request")))
    system = parsed(fields.get("gen_ai.system_instructions")) or dig(request, "config", "system_instruction")
    messages = (
        objects(parsed(fields.get("gen_ai.input.messages")))
        or [_from_openinference(message) for message in _listed(fields, "llm.input_messages")]
        or [_from_indexed(message) for message in _listed(fields, "gen_ai.prompt")]
        or objects(request.get("contents"))
        or [_from_event(name.split(".")[1], event) for name, event in span.events if _is_message_event(name)]
    )
    return [{"role": "system", "content": system}, *messages] if system else messages


def outputs(span: Span) -> list[Object]:
    fields = details(span)
    return (
        objects(parsed(fields.get("gen_ai.output.messages")))
        or [_from_openinference(message) for message in _listed(fields, "llm.output_messages")]
        or [_from_indexed(message) for message in _listed(fields, "gen_ai.completion")]
        or objects([dig(parsed(fields.get(f"{_ADK}.llm_response")), "content")])
        or [_from_event("assistant", event) for name, event in span.events if name == "gen_ai.choice"]
        or _from_any_agent(fields.get("gen_ai.output"))
    )


def model(fields: Object) -> str:
    return string(first(fields, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name"))


def finish_reason(fields: Object) -> str:
    reasons = parsed(first(fields, "gen_ai.response.finish_reasons", "llm.finish_reason"))
    return string(dig(reasons, 0) or reasons).lower()


def tools(fields: Object) -> list[Any]:
    """The definitions of the tools on offer."""
    return (
        sequence(parsed(first(fields, "gen_ai.tool.definitions", "gen_ai.agent.tools")))
        or [parsed(dig(entry, "tool", "json_schema")) for entry in _listed(fields, "llm.tools")]
        or _listed(fields, "llm.request.functions")
        or sequence(dig(parsed(fields.get(f"{_ADK}.llm_request")), "config", "tools"))
    )


def tokens(fields: Object) -> Tokens:
    """Both conventions count cached tokens as input."""

    def number(genai: str, openinference: str) -> int:
        keys = (*(f"gen_ai.usage.{name}" for name in genai.split()), f"llm.token_count.{openinference}")
        return integer(first(fields, *keys)) or 0

    given = number("input_tokens prompt_tokens", "prompt")
    read = number("cache_read.input_tokens cache_read_input_tokens", "prompt_details.cache_read")
    spellings = "cache_write.input_tokens cache_creation.input_tokens cache_creation_input_tokens"
    written = number(spellings, "prompt_details.cache_write")
    fresh = given - read - written if given >= read + written else given
    return fresh, number("output_tokens completion_tokens", "completion"), read, written


def tool_call(span: Span) -> tuple[str, str, Any]:
    """The id, name and arguments of the call that a tool span stands for."""
    fields = details(span)
    name = first(fields, "gen_ai.tool.name", "tool.name", "traceloop.entity.name")
    keys = ("gen_ai.tool.call.arguments", "gen_ai.tool.args", f"{_ADK}.tool_call_args", "tool_arguments")
    arguments = first(fields, *keys, "input.value", "traceloop.entity.input") or _event(span, "tool.message", "content")
    id = first(fields, "gen_ai.tool.call.id", "tool_call.id", "tool.id")
    return string(id), string(name) or span.name.removeprefix("execute_tool "), arguments


def tool_result(span: Span) -> Any:
    keys = ("gen_ai.tool.call.result", "gen_ai.output", f"{_ADK}.tool_response", "tool_response", "output.value")
    result = first(details(span), *keys, "traceloop.entity.output")
    return parsed(_event(span, "choice", "message")) if result is None else result


def _event(span: Span, name: str, key: str) -> Any:
    return next((fields.get(key) for event, fields in span.events if event == f"gen_ai.{name}"), None)


def _is_message_event(name: str) -> bool:
    return name.startswith("gen_ai.") and name.endswith(".message")


def _from_event(role: str, fields: Object) -> Object:
    content = first(fields, "content", "message", "gen_ai.event.content")
    value = parsed(content)
    message = mapping(dig(value, "message") or value)
    if "content" in message or "tool_calls" in message:
        return {"role": role, "finish_reason": dig(value, "finish_reason"), **message}
    return {"role": role, "content": value if objects(value) else content, "id": fields.get("id")}


def _from_openinference(entry: Object) -> Object:
    message = mapping(entry.get("message"))
    blocks = [dig(part, "message_content") for part in _in_order(message.get("contents"))]
    calls = objects([dig(call, "tool_call") for call in _in_order(message.get("tool_calls"))])
    # Empty arguments are left out of the attributes.
    calls = [{**call, "function": {"arguments": {}, **mapping(call.get("function"))}} for call in calls]
    return {**message, "content": message.get("content") or objects(blocks), "tool_calls": calls}


def _from_indexed(message: Object) -> Object:
    return {**message, "tool_calls": _in_order(message.get("tool_calls"))}


def _from_any_agent(output: Any) -> list[Object]:
    listed = objects(parsed(output))
    if calls := [{"name": one["tool.name"], "args": one.get("tool.args")} for one in listed if "tool.name" in one]:
        return [{"role": "assistant", "tool_calls": calls}]
    return [{"role": "assistant", "content": text_of(output)}] if output else []


def _listed(fields: Object, prefix: str) -> list[Object]:
    """The list that is spelled out in attributes such as `PREFIX.0.message.role`."""
    tree: Object = {}
    for name, value in fields.items():
        if name.startswith(f"{prefix}."):
            *path, leaf = name[len(prefix) + 1 :].split(".", _MAX_PATH)
            node = tree
            for key in path:
                if not isinstance(node.get(key), dict):
                    node[key] = {}
                node = node[key]
            node[leaf] = value
    return _in_order(tree) or [_nested(entry) for entry in objects(parsed(fields.get(prefix)))]


def _nested(entry: Object) -> Object:
    return dig(_listed({f"_.0.{key}": value for key, value in entry.items()}, "_"), 0) or {}


def _in_order(numbered: Any) -> list[Object]:
    keys = sorted((key for key in mapping(numbered) if key.isdecimal()), key=lambda key: (len(key), key))
    return objects([numbered[key] for key in keys] or sequence(numbered))
