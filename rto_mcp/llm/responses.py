"""The Responses API of OpenAI and xAI. Nothing is stored there: reasoning comes encrypted, and goes back each turn."""

import hashlib
import json
from collections.abc import Iterator

from rto_mcp.core import providers
from rto_mcp.llm.base import Block, Message, OnDelta, Reply, Request, StopReason, Tool
from rto_mcp.llm.blocks import call_block, split_thinking
from rto_mcp.llm.events import Json
from rto_mcp.llm.failures import check_for_error
from rto_mcp.llm.http import Option, Stream
from rto_mcp.llm.openai_style import EFFORT_CUE, SCHEMA_CUE, OpenAiStyleModel, read_usage, result_text, schema_forms

STOPS: dict[str, StopReason] = {"completed": "end", "max_output_tokens": "cut_off", "content_filter": "refusal"}
FEWEST_OUTPUT_TOKENS = 16


class ResponsesModel(OpenAiStyleModel):
    route = "/responses"

    def _body(self, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        items = system + [item for message in request.messages for item in _items(message)]
        room = max(FEWEST_OUTPUT_TOKENS, request.max_tokens)
        tools = {"tools": [*map(_tool, request.tools)]} if request.tools else {}
        return {"model": self.name, "input": items, "max_output_tokens": room, "store": False} | tools

    def _choices(self, request: Request, streamed: bool) -> Iterator[list[Option]]:
        if not providers.never_reasons(self.name):
            # An error about an item in the conversation is not about the option.
            cue = r"^(?!.*(?:decrypt|verified|input\[)).*(?:encrypted.content|include)"
            yield [Option("encrypted reasoning", {"include": ["reasoning.encrypted_content"]}, cue)]
            if request.thinking:
                yield [Option("a summary of reasoning", {"reasoning": {"summary": "auto"}}, "summar|'reasoning'\\.?$")]
        efforts = self._efforts(request)
        yield [Option(f"an effort of {one}", {"reasoning": {"effort": one}}, EFFORT_CUE) for one in efforts]
        forms = schema_forms(request.json_schema) if request.json_schema else {}
        yield [Option(name, {"text": {"format": {"type": "json_schema"} | forms[name]}}, SCHEMA_CUE) for name in forms]
        if self.self_hosted and not request.thinking:
            fields = {"chat_template_kwargs": {"enable_thinking": False}}
            yield [Option("the switch that turns thinking off", fields, "chat_template_kwargs")]
        if request.temperature is not None and providers.takes_temperature(self.name):
            yield [Option("a temperature", {"temperature": request.temperature}, "temperature")]
        if request.tools:
            yield [Option("a cache key", {"prompt_cache_key": _cache_key(request)}, "prompt.cache.key")]

    def _stream(self, on_delta: OnDelta) -> "ResponseStream":
        return ResponseStream(on_delta)

    def _reply(self, data: Json) -> Reply:
        items = data["output"] or []
        blocks = [block for item in items for block in _blocks(item)]
        refused = any(part.get("type") == "refusal" for item in items for part in item.get("content") or [])
        reason = (data.get("incomplete_details") or {}).get("reason") or data.get("status") or "completed"
        stop = "refusal" if refused else STOPS.get(reason, "cut_off" if reason == "incomplete" else "invalid")
        return Reply(
            blocks=blocks,
            stop="tool_use" if stop == "end" and any(block.kind == "tool_use" for block in blocks) else stop,
            stop_detail="refusal" if refused else reason,
            usage=read_usage(data.get("usage") or {}, "input_tokens", "output_tokens"),
            model=data.get("model") or "",
            raw=[item for item in items if _can_go_back(item)],
        )


class ResponseStream(Stream):
    """The last event holds the whole reply, though some gateways leave out the items that they have already sent."""

    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._items: list[Json] = []
        self._whole: Json | None = None

    def feed(self, event: Json) -> None:
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self._on_delta("text", event["delta"])
            case "reasoning_text.delta" | "reasoning_summary_text.delta":
                self._on_delta("thinking", event["delta"])
            case "reasoning_summary_part.added" if event.get("summary_index"):
                self._on_delta("thinking", "\n\n")
            case "output_item.done":
                self._items.append(event["item"])
            case "completed" | "incomplete" | "failed":
                check_for_error(whole := event["response"])
                self._whole = whole | {"output": whole.get("output") or self._items}

    def finish(self) -> Json | None:
        return self._whole


def _blocks(item: Json) -> list[Block]:
    """A call's id and arguments are mended in `item` too, so that it is valid when it goes back."""
    match item.get("type"):
        case "reasoning":
            parts = item.get("content") or item.get("summary") or []
            return [Block(kind="thinking", text="\n\n".join(part.get("text") or "" for part in parts))]
        case "message":
            return split_thinking("".join(part.get("text") or part.get("refusal") or "" for part in item["content"]))
        case "function_call":
            block = call_block(item.get("call_id"), item.get("name"), arguments := item.get("arguments"))
            sound = isinstance(arguments, str) and arguments.strip() and not block.problem
            item.update(call_id=block.id, arguments=arguments if sound else json.dumps(block.input))
            return [block]
    return []


def _can_go_back(item: Json) -> bool:
    """Reasoning with no content is only a reference to something stored, and nothing was."""
    return item.get("type") != "reasoning" or bool(item.get("encrypted_content") or item.get("content"))


def _items(message: Message) -> list[Json]:
    if isinstance(message, str):
        return [{"role": "user", "content": message}]
    if not isinstance(message, Reply):
        return [{"type": "function_call_output", "call_id": one.id, "output": result_text(one)} for one in message]
    if isinstance(message.raw, list):
        return message.raw
    said = [{"type": "message", "role": "assistant", "content": message.text}] if message.text else []
    return said + [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": json.dumps(call.input)}
        for call in message.calls
    ]


def _tool(tool: Tool) -> Json:
    """Unless told otherwise, this API would make every parameter required."""
    described = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", **described, "strict": False}


def _cache_key(request: Request) -> str:
    """The same for each turn of a conversation, which sends them all to the server that holds its cache."""
    return hashlib.sha256(ascii((request.system, request.messages[0])).encode()).hexdigest()[:32]
