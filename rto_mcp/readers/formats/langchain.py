"""LangChain's `dumps` of a list of messages, or of a state or a prompt that holds one. No object is constructed."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.chat import add_message, close_finish
from rto_mcp.readers.content import add_grade, cache_apart
from rto_mcp.readers.values import Object, dig, first, integer, mapping, objects, string

_ROLES = {"Human": "user", "AI": "assistant", "System": "system", "Tool": "tool", "Function": "tool"}
_CALL_BLOCKS = ("function_call", "custom_tool_call", "tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use")


def recognises(data: Any) -> bool:
    return bool(_messages(data))


def read(data: Any, source: Source) -> Iterator[Trace]:
    out = Builder("langchain", source.name)
    add_grade(out.trace, data)
    for index, dumped in enumerate(_messages(data)):
        out.at(index)
        fields, kind = mapping(dumped.get("kwargs")), _class_of(dumped)
        role = _ROLES.get(kind) or string(fields.get("role")) or kind
        if role == "assistant":
            _add_reply(out, fields)
        elif kind != "Remove":
            add_message(out, {"content": "", **fields, "role": role})
    close_finish(out)
    yield out.finish()


def _messages(data: Any) -> list[Object]:
    holder = mapping(dig(data, "kwargs") or data)
    for value in (data, holder.get("messages"), *holder.values()):
        if isinstance(value, list) and _class_of(dig(value, 0)):
            return objects(value)
    return []


def _class_of(dumped: Any) -> str:
    """`AI` for an `AIMessage` or an `AIMessageChunk`. Empty for anything that is not a dumped message."""
    name = string(dig(dumped, "id", -1)).removesuffix("Chunk") if dig(dumped, "lc") else ""
    return name.removesuffix("Message") if name.endswith("Message") else ""


def _add_reply(out: Builder, fields: Object) -> None:
    """A call can stand in the content, in the provider's own fields and in `tool_calls`, which is the one to trust."""
    details, content = mapping(fields.get("response_metadata")), fields.get("content") or ""
    invalid = objects(fields.get("invalid_tool_calls"))
    calls = objects(fields.get("tool_calls")) + invalid
    if calls and isinstance(content, list):
        content = [block for block in content if dig(block, "type") not in _CALL_BLOCKS]
    message = {
        **mapping(fields.get("additional_kwargs")),
        "role": "assistant",
        "content": content,
        "model": first(details, "model_name", "model"),
        "finish_reason": string(first(details, "finish_reason", "stop_reason")).lower(),
        "usage": first(details, "token_usage", "usage"),
    }
    add_message(out, message | {"tool_calls": calls} if calls else message)
    if usage := mapping(fields.get("usage_metadata")):
        given, output = (integer(usage.get(key)) or 0 for key in ("input_tokens", "output_tokens"))
        read, written = (
            integer(dig(usage, "input_token_details", key)) or 0 for key in ("cache_read", "cache_creation")
        )
        out.usage(cache_apart(given, output, read, written))
    for call in invalid:
        out.result(string(call.get("id")), Outcome(string(call.get("error")), False, fault="invalid_input"))
