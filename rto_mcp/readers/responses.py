"""The items of OpenAI's Responses API other than messages. Codex and the Agents SDK record them."""

from collections.abc import Callable
from typing import Any

from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.content import text_of
from rto_mcp.readers.outcomes import infer
from rto_mcp.readers.values import Object, first, string

# Tools that the provider runs itself: their one item is both call and result.
_HOSTED = ("web_search_call", "file_search_call", "image_generation_call", "code_interpreter_call", "mcp_call")


def is_item(item: Any) -> bool:
    if not isinstance(item, dict) or "role" in item:
        return False
    kind = string(item.get("type"))
    if kind == "reasoning":
        return "summary" in item or "encrypted_content" in item
    return kind in _HOSTED or (kind.endswith(("_call", "_output")) and "call_id" in item)


def add_item(out: Builder, item: Object, outcome: Callable[[str, str], Outcome] = infer) -> None:
    """`outcome` turns the text of a result and the name of its tool into how the call ended."""
    kind, id = item["type"], string(first(item, "call_id", "id"))
    if kind == "reasoning":
        thoughts = item.get("content") or item.get("summary")
        out.thinking(text_of(thoughts) if thoughts else "")
    elif kind.endswith("_output"):
        step = out.open_calls.get(id)
        out.result(id, outcome(text_of(first(item, "output", "tools")), step.call.name if step and step.call else ""))
    else:
        name = string(item.get("name")) or kind.removesuffix("_call")
        if namespace := string(item.get("namespace")):
            name = f"{namespace.rstrip('_')}__{name.lstrip('_')}" if namespace.startswith("mcp") else name
        key = out.call(id, name, first(item, "arguments", "input", "action", "operation", "queries", "code"))
        if kind in _HOSTED:
            failed = item.get("status") == "failed" or bool(item.get("error"))
            out.result(key, Outcome(text_of(first(item, "error", "output", "outputs", "results")), not failed))
