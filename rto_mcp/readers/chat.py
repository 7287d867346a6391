"""Chat messages as steps, in the dialects of OpenAI, Anthropic, Gemini and the frameworks that copy them."""

from typing import Any

from rto_mcp.readers.builder import Builder, Outcome
from rto_mcp.readers.content import add_prose, add_stop, text_of, tokens_of
from rto_mcp.readers.harness import add_user_text
from rto_mcp.readers.outcomes import infer
from rto_mcp.readers.responses import add_item, is_item
from rto_mcp.readers.values import Object, dig, first, mapping, moment, objects, sequence, string

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "gpt", "agent"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython"), "tool"),
}
_BODIES = frozenset({"content", "parts", "value", "tool_calls", "function_call", "reasoning_content"})
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "tool-call")
_FINISHES = ("finish", "submit", "final_answer", "mark_task_complete", "attempt_completion")
_RESULTS = ("tool_result", "tool-result", "tool_call_response")


def role_of(message: Any) -> str:
    """`system`, `user`, `assistant` or `tool`. Empty for anything that is not a chat message."""
    if not isinstance(message, dict) or _BODIES.isdisjoint(message):
        return ""
    return _ROLES.get(string(first(message, "role", "from", "type")).strip().lower(), "")


def unwrapped(message: Any) -> Any:
    """LangChain stores a message's fields under `data`, beside its type."""
    if isinstance(message, dict) and message.keys() == {"type", "data"}:
        return {**mapping(message["data"]), "type": message["type"]}
    return message


def add_messages(out: Builder, messages: list[Any]) -> None:
    previous = None
    for index, message in enumerate(map(unwrapped, messages)):
        if message is not None:
            out.at(index, moment(dig(message, "timestamp")))
            add_message(out, message, continues=_is_partial_reply(previous))
            previous = message


def add_message(out: Builder, message: Any, continues: bool = False) -> None:
    """`continues` says that an assistant's message or item is part of the reply before it."""
    role = role_of(message)
    from_model = role == "assistant" or (is_item(message) and not message["type"].endswith("_output"))
    if from_model and not continues:
        out.reply(string(message.get("model")))
    if is_item(message):
        add_item(out, message)
    elif role == "assistant":
        add_reply(out, message)
    elif role == "user":
        _add_user(out, message)
    elif role == "tool":
        _add_tool(out, message)
    elif role == "system":
        add_system(out, text_of(_body(message)))
    else:
        out.skip("message", "with an unknown role", string(dig(message, "role") or dig(message, "type")))


def add_system(out: Builder, text: str) -> None:
    if out.turns:
        out.marker("instructions", text)
    elif text not in out.trace.system_prompt:
        out.trace.system_prompt = f"{out.trace.system_prompt}\n\n{text}" if out.trace.system_prompt else text


def add_reply(out: Builder, message: Object) -> None:
    """The content of an assistant's message, as part of the current reply."""
    if usage := message.get("usage"):
        out.usage(tokens_of(usage))
    blocks = _blocks(message)
    if not any(block.get("type") in ("thinking", "reasoning") for block in blocks):
        _add_reasoning(out, message)
    for block in blocks:
        _add_reply_block(out, block)
    made = {string(block.get("id")) for block in blocks if block.get("type") in _CALLS}
    for call in objects(message.get("tool_calls")) or objects([message.get("function_call")]):
        if string(call.get("id")) not in made:
            _add_call(out, call)
    if refusal := string(message.get("refusal")):
        out.marker("refusal", refusal)
    add_stop(out, first(message, "stop_reason", "finish_reason"))


def add_result(out: Builder, id: str, content: Any, failed: bool | None = None, name: str = "") -> None:
    name = name if out.waiting(id, name) else ""
    step = out.open_calls.get(out.waiting(id, name))
    tool = step.call.name if step and step.call else name
    out.result(id, infer(text_of(content), tool, failed), name)


def close_finish(out: Builder) -> bool:
    """Complete a waiting call of a tool that ends the run. It gets no result, and its message is the final answer."""
    for key, step in out.open_calls.items():
        if step.call and step.call.name in _FINISHES and step.turn == out.turns - 1:
            out.result(key, Outcome(""))
            out.text(string(first(step.call.input, "message", "answer", "final_thought", "result")))
            out.end()
            return True
    return False


def _is_partial_reply(message: Any) -> bool:
    if is_item(message):
        return not message["type"].endswith("_output")
    return role_of(message) == "assistant" and message.get("type") == "message" and "stop_reason" not in message


def _body(message: Object) -> Any:
    return first(message, "content", "parts", "value")


def _blocks(message: Object) -> list[Object]:
    body = _body(message)
    items = body if isinstance(body, list) else [] if body is None else [body]
    return [item if isinstance(item, dict) else {"type": "text", "text": text_of(item)} for item in items]


def _add_reasoning(out: Builder, message: Object) -> None:
    """The same reasoning often comes in several fields. An encrypted one shows only that there was some."""
    details = objects(message.get("reasoning_details")) or objects(message.get("thinking_blocks"))
    text = "\n".join(filter(None, (string(first(detail, "text", "summary", "thinking")) for detail in details)))
    for key in ("reasoning_content", "reasoning", "thinking"):
        text = text or string(message.get(key)) or string(dig(message, "additional_kwargs", key))
    if (text or details) and not (text and f"<think>{text}".replace("\n", "") in _opening(message, len(text))):
        out.thinking(text)


def _opening(message: Object, length: int) -> str:
    return string(message.get("content"))[: length + 20].replace("\n", "")


def _add_reply_block(out: Builder, block: Object) -> None:
    kind = string(block.get("type"))
    if kind in _CALLS:
        _add_call(out, block)
    elif call := mapping(first(block, "functionCall", "function_call", "toolUse")):
        _add_call(out, call)
    elif kind in ("thinking", "redacted_thinking", "reasoning") or block.get("thought") is True:
        hidden = block.get("redacted") or kind == "redacted_thinking"
        text = block.get("summary") if hidden else first(block, "thinking", "reasoning", "text", "content", "summary")
        out.thinking(text_of(text), string(block.get("signature")) or None)
    elif kind.endswith("_tool_result"):
        failed = bool(block.get("is_error") or dig(block, "content", "error_code"))
        out.result(string(block.get("tool_use_id")), Outcome(text_of(block.get("content")), not failed))
    elif kind == "server_tool_call":
        out.call(string(block.get("id")), string(block.get("name")), block.get(kind))
    elif kind == "server_tool_call_response":
        add_result(out, string(block.get("id")), _server_output(block.get(kind)))
    elif kind == "compaction":
        out.marker("compaction", string(block.get("content")))
    elif kind == "refusal":
        out.marker("refusal", string(block.get("refusal")))
    elif not _add_result_block(out, block):
        add_prose(out, string(block.get("text")) or text_of(block))


def _server_output(response: Any) -> Any:
    """A hosted interpreter gives what its code printed as logs."""
    return "\n".join(filter(None, (string(one.get("logs")) for one in objects(dig(response, "outputs"))))) or response


def _add_call(out: Builder, call: Object) -> None:
    inner = mapping(first(call, "function", "custom")) or call
    name = first(inner, "name", "toolName", "function")
    id = first(call, "id", "toolCallId", "toolUseId", "call_id")
    out.call(string(id), string(name), first(inner, "arguments", "input", "args", "parameters"))


def _add_user(out: Builder, message: Object) -> None:
    texts = [text_of(block) for block in _blocks(message) if not _add_result_block(out, block)]
    add_user_text(out, texts)


def _add_result_block(out: Builder, block: Object) -> bool:
    if block.get("type") not in _RESULTS:
        block = mapping(first(block, "functionResponse", "function_response", "toolResult"))
        if not block:
            return False
    id = string(first(block, "tool_use_id", "toolCallId", "toolUseId", "id"))
    content = first(block, "content", "response", "result", "output")
    if isinstance(content, dict) and content.keys() in ({"output"}, {"result"}, {"type", "value"}):
        content = first(content, "output", "result", "value")
    add_result(out, id, content, _flag(block), string(first(block, "name", "toolName")))
    return True


def _add_tool(out: Builder, message: Object) -> None:
    if not [block for block in _blocks(message) if _add_result_block(out, block)]:
        id = first(message, "tool_call_id", "call_id", "id") or dig(sequence(message.get("tool_call_ids")), 0)
        error = message.get("error")
        content = _body(message) or dig(error, "message") or (error if isinstance(error, str) else _body(message))
        add_result(out, string(id), content, _flag(message), string(first(message, "name", "function")))


def _flag(result: Object) -> bool | None:
    """Whether a result is marked as failed or as sound, or None if it is not marked."""
    flag = first(result, "is_error", "isError", "error")
    return result.get("status") == "error" or None if flag is None else bool(flag)
