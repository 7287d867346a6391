"""A list of OpenAI or Anthropic messages: bare, or wrapped as in a request body, a request log or tau-bench."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.chat import add_messages, close_finish, role_of, unwrapped
from rto_mcp.readers.content import add_grade, add_tools, text_of, tokens_of
from rto_mcp.readers.responses import is_item
from rto_mcp.readers.values import Object, dig, first, mapping, objects, parsed, sequence, string

_LISTS = (
    "messages", "traj", "trajectory", "history", "conversation", "conversations", "chat_history", "transcript",
    "contents", "input", "items",
)  # fmt: skip
_ENVELOPES = ("request", "body", "data", "trace")
_TAU_ENDINGS = ("###STOP###", "###TRANSFER###", "###OUT-OF-SCOPE###")


def recognises(data: Any) -> bool:
    return bool(_find(data)[1])


def read(data: Any, source: Source) -> Iterator[Trace]:
    wrapper, messages = _find(data)
    out = Builder("anthropic" if _is_anthropic(wrapper, messages) else "openai", source.name)
    trace = out.trace
    system = first(wrapper, "system", "system_prompt", "instructions") or dig(wrapper, "systemInstruction", "parts")
    trace.system_prompt = text_of(system)
    trace.session_id = string(first(wrapper, "session_id", "conversation_id"))
    trace.model, trace.cwd = string(wrapper.get("model")), string(wrapper.get("cwd"))
    add_tools(trace, wrapper.get("tools") or dig(wrapper, "kwargs", "tools"))
    add_grade(trace, data, wrapper, wrapper.get("metadata"))
    if not messages:  # it was recognised by its start
        raise InputError("most items of this list are not messages with a role and content")
    if is_tau_ending(messages[-1]):
        add_messages(out, messages[:-1])
        out.at(len(messages) - 1)
        out.marker("notice", messages[-1]["content"])
    else:
        add_messages(out, [*messages, *_response(mapping(data))])
    close_finish(out)
    out.total_usage(tokens_of(wrapper.get("usage")))
    yield out.finish()


def is_tau_ending(message: Any) -> bool:
    """Whether this is only the token with which the simulated user of tau-bench ends a run."""
    return role_of(message) == "user" and string(message.get("content")).strip() in _TAU_ENDINGS


def _find(data: Any) -> tuple[Object, list[Any]]:
    """The list of messages, and the object that holds it."""
    if not isinstance(data, dict):
        return {}, data if _is_conversation(data) else []
    for wrapper in (data, *(mapping(data.get(key)) for key in _ENVELOPES)):
        for key in _LISTS:
            if _is_conversation(messages := parsed(wrapper.get(key))):
                return wrapper, messages
    lists = [value for value in data.values() if _is_conversation(value)]
    return data, lists[0] if len(lists) == 1 else [data] if "role" in data and role_of(data) else []


def _is_conversation(value: Any) -> bool:
    items = objects(value)
    known = sum(bool(role_of(unwrapped(item))) or is_item(item) for item in items)
    return known > 0 and 2 * known >= len(items)


def _response(log: Object) -> list[Any]:
    """The reply that a log keeps apart from the request's messages."""
    response = mapping(log.get("response")) or log
    if choice := mapping(dig(response, "choices", 0)):
        details = {"usage": response.get("usage"), "model": response.get("model")}
        return [{**mapping(choice.get("message")), **details, "finish_reason": choice.get("finish_reason")}]
    if response is not log and role_of(response):
        return [response]
    return sequence(response.get("output")) if "input" in log and _is_conversation(response.get("output")) else []


def _is_anthropic(wrapper: Object, messages: list[Any]) -> bool:
    kinds = [block.get("type") for message in messages for block in objects(dig(message, "content"))]
    return "system" in wrapper or any(kind in ("tool_use", "tool_result", "thinking") for kind in kinds)
