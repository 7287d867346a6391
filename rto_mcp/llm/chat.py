"""The Chat Completions format: MiniMax, OpenRouter, llama.cpp, Ollama, gateways and OpenAI's older models."""

import json
from collections.abc import Iterator

from rto_mcp.core import providers
from rto_mcp.llm.base import Block, Message, OnDelta, Reply, Request, StopReason, Tool
from rto_mcp.llm.blocks import ThinkSplitter, call_block, split_thinking
from rto_mcp.llm.events import Json
from rto_mcp.llm.http import NEVER, Option, Stream, prompt_cache
from rto_mcp.llm.openai_style import EFFORT_CUE, SCHEMA_CUE, OpenAiStyleModel, read_usage, result_text, schema_forms

STOPS: dict[str, StopReason] = {
    "tool_calls": "tool_use",
    "length": "cut_off",
    "max_tokens": "cut_off",
    "model_length": "cut_off",
    "content_filter": "refusal",
    "error": "invalid",
    "abort": "invalid",
    "insufficient_system_resource": "invalid",
}
REASONING_FIELDS = ("reasoning_details", "reasoning_content", "reasoning")


class ChatModel(OpenAiStyleModel):
    route = "/chat/completions"

    def _body(self, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        messages = system + [part for message in request.messages for part in _messages(message)]
        tools = [*map(_tool, request.tools)]
        return {"model": self.name, "messages": messages} | ({"tools": tools} if tools else {})

    def _choices(self, request: Request, streamed: bool) -> Iterator[list[Option]]:
        vendor = providers.owner_of_url(self.settings.base_url)
        names = ["max_tokens", "max_completion_tokens"][:: -1 if vendor is providers.OPENAI else 1]
        unknown = "(?=.*(?:unsupported|not supported|unknown|unrecognized|not permitted))"
        first = Option(names[0], {names[0]: request.max_tokens}, f"^{unknown}.*{names[0]}")
        yield [first, Option(names[1], {names[1]: request.max_tokens}, NEVER)]  # a reply is never left unbounded
        if self.settings.provider == providers.MINIMAX.name:
            fields: Json = {"reasoning_split": True} | ({"thinking": {"type": "adaptive"}} if request.thinking else {})
        else:
            fields = self._thinking_fields(request)
            yield from self._shape_and_effort(request)
        if request.temperature is not None and providers.takes_temperature(self.name):
            fields["temperature"] = request.temperature
        if streamed:
            fields["stream_options"] = {"include_usage": True}
        yield from ([Option(name, {name: value}, name.replace("_", ".?"))] for name, value in fields.items())
        if self.settings.provider == providers.OPENROUTER.name and "claude" in self.name:
            yield prompt_cache(request)

    def _shape_and_effort(self, request: Request) -> Iterator[list[Option]]:
        forms = schema_forms(request.json_schema) if request.json_schema else {}
        shapes = {name: {"type": "json_schema", "json_schema": form} for name, form in forms.items()}
        yield [Option(name, {"response_format": shape}, SCHEMA_CUE) for name, shape in shapes.items()]
        if request.tools:  # here, GPT-5.6 and later take tools only with their reasoning off
            usual = Option("tools together with reasoning", {}, "tools with reasoning")
            yield [usual, Option("no reasoning", {"reasoning_effort": "none"}, NEVER)]
        yield [Option(f"an effort of {one}", {"reasoning_effort": one}, EFFORT_CUE) for one in self._efforts(request)]

    def _thinking_fields(self, request: Request) -> Json:
        if not request.thinking:
            return {"chat_template_kwargs": {"enable_thinking": False}} if self.self_hosted else {}
        tokens = self.settings.limits.thinking_budget
        return {"thinking_budget_tokens": tokens} if tokens else {}

    def _stream(self, on_delta: OnDelta) -> "ChatStream":
        return ChatStream(on_delta)

    def _reply(self, data: Json) -> Reply:
        choice, usage = data["choices"][0], data.get("usage") or {}
        message, reason = choice["message"], choice.get("finish_reason") or "stop"
        calls = [
            call_block(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))
            for call in message.get("tool_calls") or []
        ]
        text = split_thinking(_text(message.get("content")) or message.get("refusal") or "")
        thought = _reasoning(message)
        thinking = [Block(kind="thinking", text=thought)] if thought or message.get("reasoning_details") else []
        return Reply(
            blocks=thinking + text + calls,
            stop="refusal" if message.get("refusal") else STOPS.get(reason, "tool_use" if calls else "end"),
            stop_detail="refusal" if message.get("refusal") else reason,
            usage=read_usage(usage, "prompt_tokens", "completion_tokens"),
            dollars=_charged(usage) if self.settings.provider == providers.OPENROUTER.name else None,
            model=data.get("model") or "",
            raw=_echo(message, calls),
        )


class ChatStream(Stream):
    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._content = ThinkSplitter(on_delta)
        self._whole: Json = {}
        self._message: Json = {}
        self._calls: dict[object, Json] = {}
        self._reason = ""

    def feed(self, event: Json) -> None:
        self._whole |= {name: event[name] for name in ("model", "usage") if event.get(name)}
        if event.get("type") == "done":
            self._reason = self._reason or "stop"
        for choice in (event.get("choices") or [])[:1]:
            self._reason = choice.get("finish_reason") or self._reason
            self._extend(choice.get("delta") or {})

    def finish(self) -> Json | None:
        self._content.flush()
        choice = {"message": self._message | {"tool_calls": [*self._calls.values()]}, "finish_reason": self._reason}
        return self._whole | {"choices": [choice]} if self._reason else None

    def _extend(self, delta: Json) -> None:
        _append(self._message, delta, "content", "refusal", "reasoning_content", "reasoning")
        for detail in delta.get("reasoning_details") or []:
            self._extend_detail(detail)
        for part in delta.get("tool_calls") or []:
            place = part.get("index", part.get("id") or next(reversed(self._calls), 0))
            call = self._calls.setdefault(place, {"function": {}})
            call |= {name: value for name, value in part.items() if value and name not in ("index", "function")}
            function = part.get("function") or {}
            call["function"]["name"] = function.get("name") or call["function"].get("name")
            _append(call["function"], function, "arguments")
        if thought := _reasoning(delta):
            self._on_delta("thinking", thought)
        self._content.feed(_text(delta.get("content")))

    def _extend_detail(self, detail: Json) -> None:
        details = self._message.setdefault("reasoning_details", [])
        if (
            details
            and "data" not in detail
            and all(details[-1].get(key) == detail.get(key) for key in ("type", "index"))
        ):
            _append(details[-1], detail, "text", "summary")
            details[-1] |= {name: value for name, value in detail.items() if value and name not in ("text", "summary")}
        else:
            details.append(dict(detail))


def _append(whole: Json, part: Json, *names: str) -> None:
    for name in names:
        if value := part.get(name):
            whole[name] = (whole.get(name) or "") + value if isinstance(value, str) else value


def _text(content: str | list[Json] | None) -> str:
    return "".join(part.get("text") or "" for part in content) if isinstance(content, list) else content or ""


def _reasoning(message: Json) -> str:
    """Some providers give the same text in two fields, so the first that has any is read."""
    details = "".join(one.get("text") or one.get("summary") or "" for one in message.get("reasoning_details") or [])
    return details or next((text for name in REASONING_FIELDS if isinstance(text := message.get(name), str)), "")


def _charged(usage: Json) -> float | None:
    """By OpenRouter. With the user's own key at the vendor, its `cost` is only a fee."""
    if not isinstance(cost := usage.get("cost"), int | float) or cost < 0:
        return None
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost") if usage.get("is_byok") else 0
    return cost + float(upstream or 0)


def _echo(message: Json, calls: list[Block]) -> Json:
    """The message as it goes back: whole, reasoning included, with any broken call made valid."""
    echo = {"role": "assistant", "content": message.get("content") or (None if calls else "")}
    echo |= {name: message[name] for name in REASONING_FIELDS if message.get(name) is not None}
    if calls:
        echo["tool_calls"] = [
            call | _call(block) | ({"function": call["function"]} if _is_sound(call, block) else {})
            for call, block in zip(message["tool_calls"], calls, strict=True)
        ]
    return echo


def _is_sound(call: Json, block: Block) -> bool:
    arguments = call["function"].get("arguments")
    return isinstance(arguments, str) and bool(arguments.strip()) and not block.problem


def _call(block: Block) -> Json:
    return {"id": block.id, "type": "function", "function": {"name": block.name, "arguments": json.dumps(block.input)}}


def _tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}


def _messages(message: Message) -> list[Json]:
    if isinstance(message, str):
        return [{"role": "user", "content": message}]
    if isinstance(message, Reply):
        written = {"content": message.text, "tool_calls": [*map(_call, message.calls)]}
        return [message.raw if isinstance(message.raw, dict) else _echo(written, message.calls)]
    return [{"role": "tool", "tool_call_id": result.id, "content": result_text(result)} for result in message]
