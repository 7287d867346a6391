"""The three wire formats as the providers' documents give them: what is refused, and how a reply is spelt."""

import json
import re

from tests.rig.mock_api import events

NEEDS_REASONING = ("gpt-6.1-sol", "gpt-6.2-sol", "gpt-6-astra")


def _messages_faults(body, said):
    thinking, messages = body.get("thinking", {}), body["messages"]
    if thinking.get("type") == "enabled" and not 1024 <= thinking["budget_tokens"] < body["max_tokens"]:
        yield "thinking.budget_tokens must be at least 1024, and below max_tokens"
    if body["model"].startswith("claude") and "temperature" in body:
        yield "unexpected field"
    for message, following in zip(messages, [*messages[1:], {"content": []}], strict=True):
        if message["role"] == "assistant":
            if message["content"] not in said:
                yield "messages.1: thinking blocks cannot be modified"
            calls = [block["id"] for block in message["content"] if block["type"] == "tool_use"]
            if calls and calls != [block["tool_use_id"] for block in following["content"]]:
                yield "tool call result does not follow tool call (2013)"


def _chat_faults(body, said):
    messages = body["messages"]
    if re.match(r"gpt-(?:5\.6|6)", body["model"]) and body.get("tools") and body.get("reasoning_effort") != "none":
        yield (
            f"Function tools with reasoning_effort are not supported for {body['model']} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    yield from _option_faults(body, body.get("reasoning_effort"), body.get("response_format", {}).get("json_schema"))
    for place, message in enumerate(messages):
        if message["role"] == "assistant":
            if message not in said:
                yield "the assistant's message must be passed back whole"
            calls = [call["id"] for call in message.get("tool_calls", [])]
            if calls != [result.get("tool_call_id") for result in messages[place + 1 : place + 1 + len(calls)]]:
                yield "tool call result does not follow tool call (2013)"


def _responses_faults(body, said):
    items, given = body["input"], [item for output in said for item in output]
    for name in body.keys() & {"messages", "max_tokens", "response_format", "reasoning_effort", "stream_options"}:
        yield f"Unknown parameter: '{name}'."
    if body["max_output_tokens"] < 16:
        yield "Invalid 'max_output_tokens': integer below minimum value."
    if any("name" not in tool for tool in body.get("tools", [])):
        yield "Missing required parameter: 'tools[0].name'."
    yield from _option_faults(body, body.get("reasoning", {}).get("effort"), body.get("text", {}).get("format"))
    for item in items:
        if item.get("type") == "reasoning" and body.get("store") is False and "encrypted_content" not in item:
            yield f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false."
        if "id" in item and item not in given:
            yield "The encrypted content could not be verified."
    for output in said:
        if any(item in items for item in output) and any(item not in items for item in output):
            yield "Item of type 'function_call' was provided without its required 'reasoning' item."
    calls, results = (
        [i["call_id"] for i in items if i.get("type") == f"function_call{end}"] for end in ("", "_output")
    )
    if calls != results:
        yield "No tool output found for function call."


def _option_faults(body, effort, shape):
    if effort == "none" and body["model"] in NEEDS_REASONING:
        yield "Unsupported value: 'reasoning.effort' does not support 'none' with this model."
    if effort and body["model"].startswith("gpt-4"):
        yield "Unsupported parameter: 'reasoning.effort' is not supported with this model."
    if "temperature" in body and re.match("gpt-[56]", body["model"]):
        yield "Unsupported parameter: 'temperature' is not supported with this model."
    if shape and shape.get("strict") and not _is_strict(shape["schema"]):
        yield "Invalid schema for response_format 'reply'."


def _is_strict(part):
    if isinstance(part, dict) and part.get("type") == "object":
        closed = part.get("additionalProperties") is False and part.get("required") == list(part.get("properties", ()))
        return (
            closed
            and all("default" not in each for each in part["properties"].values())
            and _is_strict([*part.values()])
        )
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return all(map(_is_strict, inner))


def _usage(say, prompt, output):
    plain, written_out, read, written = say.tokens
    details = {"cached_tokens": read, "cache_write_tokens": written}
    return {prompt: plain + read + written, output: written_out, f"{prompt}_details": details}


def _response(say, body, number):
    output = []
    if say.thinking:
        summary = [{"type": "summary_text", "text": say.thinking}] if body.get("reasoning", {}).get("summary") else []
        sealed = (
            {"encrypted_content": f"sealed{number}"} if "reasoning.encrypted_content" in body.get("include", []) else {}
        )
        output.append({"type": "reasoning", "id": f"rs_{number}", "summary": summary, **sealed})
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        output.append(
            {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": content}
        )
    for place, (name, arguments) in enumerate(say.calls):
        ids = {"id": f"fc_{number}_{place}", "call_id": f"call_{number}_{place}"}
        output.append({"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)})
    ending = (
        {"status": "incomplete", "incomplete_details": {"reason": say.stop}} if say.stop else {"status": "completed"}
    )
    usage = _usage(say, "input_tokens", "output_tokens")
    return {"model": body["model"], "output": output, "usage": usage, "error": None, **ending}


def _response_events(whole):
    yield {"type": "response.created", "response": whole | {"output": [], "status": "in_progress", "usage": None}}
    for item in whole["output"]:
        kind = "reasoning_summary_text" if item["type"] == "reasoning" else "output_text"
        for part in item.get("summary") or item.get("content") or []:
            yield from ({"type": f"response.{kind}.delta", "delta": piece} for piece in _pieces(part["text"]))
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}


def _message_events(whole):
    return ({"type": name, **data} for name, data in events(whole))


def _message(say, body, number):
    content = [*say.blocks]
    content += [{"type": "thinking", "thinking": say.thinking, "signature": f"sig{number}"}] * bool(say.thinking)
    content += [{"type": "text", "text": say.text}] * bool(say.text)
    for place, (name, arguments) in enumerate(say.calls):
        content.append({"type": "tool_use", "id": f"toolu_{number}_{place}", "name": name, "input": arguments})
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    usage = dict(zip(names, say.tokens, strict=True))
    stop = say.stop or ("tool_use" if say.calls else "end_turn")
    return {"role": "assistant", "model": body["model"], "content": content, "stop_reason": stop, "usage": usage}


def _completion(say, body, number):
    message = {"role": "assistant", "content": say.text or None, **say.fields}
    if say.thinking:
        message["reasoning_content"] = say.thinking
    for place, (name, arguments) in enumerate(say.calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{number}_{place}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    usage = _usage(say, "prompt_tokens", "completion_tokens")
    choice = {"message": message, "finish_reason": say.stop or ("tool_calls" if say.calls else "stop")}
    return {"model": body["model"], "choices": [choice], "usage": usage}


def _chunks(whole):
    choice = whole["choices"][0]
    message, deltas = choice["message"], []
    for detail in message.get("reasoning_details", []):
        deltas += [{"reasoning_details": [detail | {"text": piece}]} for piece in _pieces(detail["text"])]
    for name in ("reasoning_content", "refusal", "content"):
        deltas += [{name: piece} for piece in _pieces(message.get(name) or "")]
    for index, call in enumerate(message.get("tool_calls", [])):
        deltas.append({"tool_calls": [call | {"index": index, "function": {"name": call["function"]["name"]}}]})
        for piece in _pieces(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield from ({"model": whole["model"], "choices": [{"delta": delta}]} for delta in deltas)
    yield {"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield {"choices": [], "usage": whole["usage"]}
    yield "[DONE]"


def _pieces(text):
    return [text[start : start + 3] for start in range(0, len(text), 3)]


FORMATS = {
    "messages": (_messages_faults, _message, _message_events),
    "chat": (_chat_faults, _completion, _chunks),
    "responses": (_responses_faults, _response, _response_events),
}


def conversation(body):
    """A request in any format, as its system prompt, the user's first words, and the results of its calls."""
    items = body.get("messages") or body["input"]
    system = body.get("system") or next((item["content"] for item in items if item.get("role") == "system"), "")
    task = next(item["content"] for item in items if item.get("role") == "user")
    parts = [part for item in items for part in (item["content"] if isinstance(item.get("content"), list) else [item])]
    results = [part for part in parts if part.keys() & {"tool_use_id", "tool_call_id", "output"}]
    return system, task, [part.get("output") or part["content"] for part in results]
