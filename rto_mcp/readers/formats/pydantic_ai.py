"""The messages of a pydantic-ai run, as `all_messages_json()` gives them."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Fault, Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder, Outcome, Tokens
from rto_mcp.readers.chat import add_result, add_system
from rto_mcp.readers.content import add_grade, add_prose, add_stop, cache_apart, text_of
from rto_mcp.readers.values import Object, dig, first, integer, mapping, moment, objects, parsed, string

_FAULTS: dict[str, Fault] = {"denied": "denied", "interrupted": "interrupted", "skipped": "cancelled"}
_OUTPUT_TOOL = "final_result"
_BOOKKEEPING = ("-delta", "-digest", "-baseline", "capability")


def recognises(data: Any) -> bool:
    return any(message.get("kind") in ("request", "response") and "parts" in message for message in _messages(data))


def read(data: Any, source: Source) -> Iterator[Trace]:
    out = Builder("pydantic-ai", source.name)
    add_grade(out.trace, data)
    instructions = ""
    for index, message in enumerate(_messages(data)):
        out.at(index, moment(message.get("timestamp") or dig(message, "parts", 0, "timestamp")))
        out.trace.session_id = out.trace.session_id or string(first(message, "conversation_id", "run_id"))
        if (given := string(message.get("instructions"))) not in ("", instructions):  # every request repeats them
            add_system(out, instructions := given)
        if message.get("kind") == "response":
            out.reply(string(message.get("model_name")))
            out.usage(_tokens(mapping(message.get("usage"))))
        for part in objects(message.get("parts")):
            _add_part(out, part)
        add_stop(out, message.get("finish_reason"))
    yield out.finish()


def _messages(data: Any) -> list[Object]:
    return objects(data.get("messages") if isinstance(data, dict) else data)


def _add_part(out: Builder, part: Object) -> None:
    kind, content = string(part.get("part_kind")), part.get("content")
    match kind.removeprefix("builtin-"):
        case "system-prompt" | "instruction" | "instruction-delta":
            add_system(out, string(content))
        case "user-prompt":
            out.user("\n".join(map(_prompt_text, content if isinstance(content, list) else [content])))
        case "thinking":
            out.thinking(string(content), string(part.get("signature")) or None)
        case "text":
            add_prose(out, string(content))
        case "tool-call":
            out.call(string(part.get("tool_call_id")), string(part.get("tool_name")), part.get("args") or {})
        case "tool-return" | "retry-prompt" if part.get("tool_name"):
            _add_result(out, part)
        case "retry-prompt" | "retry-feedback":
            out.marker("notice", text_of(content))
        case "compaction":
            out.marker("compaction", string(content))
        case "file" | "speech":
            out.marker("notice", string(part.get("transcript")) or f"[{kind}]")
        case _ if not kind.endswith(_BOOKKEEPING):
            out.skip("part", "of an unknown type", kind)


def _add_result(out: Builder, part: Object) -> None:
    """A retry that lists errors of validation means that the tool never ran. The output tool's input is the answer."""
    id, name, content = string(part.get("tool_call_id")), string(part.get("tool_name")), part.get("content")
    ending = "retried" if part.get("part_kind") == "retry-prompt" else string(part.get("outcome")) or "success"
    fault = "invalid_input" if ending == "retried" and dig(parsed(content), 0, "loc") else _FAULTS.get(ending)
    if fault:
        out.result(id, Outcome(text_of(content), False, fault=fault), name)
    elif ending == "success" and name.startswith(_OUTPUT_TOOL):
        if (step := out.result(id, Outcome(text_of(content)), name)) and step.call:
            out.text(text_of(step.call.input))
    else:
        add_result(out, id, content, ending != "success" or None, name)


def _prompt_text(item: Any) -> str:
    if not isinstance(item, dict):
        return text_of(item)
    kind = string(item.get("kind"))
    return text_of(item.get("content")) if kind.endswith("-content") else "" if kind == "cache-point" else f"[{kind}]"


def _tokens(usage: Object) -> Tokens:
    given = integer(first(usage, "input_tokens", "request_tokens")) or 0
    read, written = (integer(usage.get(key)) or 0 for key in ("cache_read_tokens", "cache_write_tokens"))
    return cache_apart(given, integer(first(usage, "output_tokens", "response_tokens")) or 0, read, written)
