"""Anthropic's Messages format: Claude, MiniMax and compatible servers. Its SDK gives the headers and the schemas."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module

import anyio.to_thread
import httpx2

from rto_mcp.core import providers
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Block, Message, OnDelta, Reply, Request, StopReason
from rto_mcp.llm.blocks import call_block, split_thinking
from rto_mcp.llm.events import Json
from rto_mcp.llm.http import HttpModel, Option, Stream, prompt_cache

STOPS: dict[str, StopReason] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "tool_use": "tool_use",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "pause_turn": "pause",
    "refusal": "refusal",
    "schema_enforcement_failed": "invalid",
}
SMALLEST_THINKING_BUDGET = 1024

_NEEDS_BUDGET = re.compile(r"claude-(?:3|\w+-4(?:-[015])?(?:$|-\d{8}|-latest|@))")
# An error about a block in the conversation is not about the option.
_THINKING_CUE = r"^(?!.*(?:signature|block|messages\.\d)).*(?:thinking|adaptive|budget_tokens)"


class MessagesModel(HttpModel):
    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        # Importing the SDK takes seconds, during which a server must go on answering.
        await anyio.to_thread.run_sync(lambda: (self._headers, request.json_schema and import_module("anthropic")))
        return await super().complete(request, on_delta)

    def _body(self, request: Request) -> Json:
        body = {"model": self.name, "max_tokens": request.max_tokens, "messages": [*map(_message, request.messages)]}
        tools = [tool.model_dump() for tool in request.tools]
        return body | ({"system": request.system} if request.system else {}) | ({"tools": tools} if tools else {})

    def _choices(self, request: Request, streamed: bool) -> Iterator[list[Option]]:
        claude = "claude" in self.name.lower()
        minimax = self.settings.provider == "minimax" or providers.owner_of_model(self.name) is providers.MINIMAX
        if request.thinking:  # first, since an error about thinking tends to mention `output_config.effort`
            yield self._thinking_forms(request.max_tokens, summaries=not minimax)
        elif self.self_hosted:
            fields = {"chat_template_kwargs": {"enable_thinking": False}}
            yield [Option("the switch that turns thinking off", fields, "chat_template_kwargs")]
        effort = claude_effort(self.settings.limits.effort, request.thinking)
        if claude and effort and not _NEEDS_BUDGET.search(self.name):
            yield [Option("an effort level", {"output_config": {"effort": effort}}, "effort")]
        if request.json_schema and not minimax:
            yield _structured_output(request.json_schema)
        if request.temperature is not None and not claude:
            yield [Option("a temperature", {"temperature": request.temperature}, "temperature")]
        if not minimax:  # which caches by itself
            yield prompt_cache(request)

    def _thinking_forms(self, max_tokens: int, summaries: bool) -> list[Option]:
        display = {"display": "summarized"} if summaries else {}
        adaptive = Option("adaptive thinking", {"thinking": {"type": "adaptive", **display}}, _THINKING_CUE)
        chosen = self.settings.limits.thinking_budget
        tokens = chosen or max(SMALLEST_THINKING_BUDGET, max_tokens // 2)
        budget = Option("a thinking budget", {"thinking": {"type": "enabled", "budget_tokens": tokens}}, _THINKING_CUE)
        budgets = [budget] if tokens < max_tokens else []
        return [*budgets, adaptive] if chosen or _NEEDS_BUDGET.search(self.name) else [adaptive, *budgets]

    def _address(self) -> tuple[httpx2.URL, dict[str, str]]:
        url = httpx2.URL(self.settings.base_url)
        return url.copy_with(path=re.sub(r"(?:/v1(?:/messages)?)?/?$", "", url.path) + "/v1/messages"), self._headers

    @cached_property
    def _headers(self) -> dict[str, str]:
        """Compatible servers know the older version and key header. Headers meant for Anthropic stay with it."""
        url, key = self.settings.base_url, self.settings.api_key or "none"
        compatible = {"anthropic-version": "2023-06-01", "x-api-key": key, "Authorization": f"Bearer {key}"}
        if not self._is_anthropics and url != os.environ.get("ANTHROPIC_BASE_URL", "").rstrip("/"):
            return compatible
        import anthropic

        with anthropic.Anthropic(api_key=key, base_url=url) as sdk:
            headers = httpx2.Headers(
                {name: text for name, text in sdk.default_headers.items() if isinstance(text, str)}
            )
        headers.update({} if self._is_anthropics else compatible)
        return dict(headers)

    @property
    def _is_anthropics(self) -> bool:
        return providers.owner_of_url(self.settings.base_url) is providers.ANTHROPIC

    def _stream(self, on_delta: OnDelta) -> "MessageStream":
        return MessageStream(on_delta)

    def _reply(self, data: Json) -> Reply:
        content = data["content"] or []
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        reason = data.get("stop_reason") or "end_turn"
        return Reply(
            blocks=[block for part in content for block in read_block(part)],
            stop=STOPS.get(reason, "invalid"),
            stop_detail=(data.get("stop_details") or {}).get("category") or reason,
            usage=read_usage(data.get("usage") or {}),
            model=data.get("model") or "",
            raw=content,
        )


class MessageStream(Stream):
    """Blocks are kept by index, since some servers start the next before they finish one."""

    def __init__(self, on_delta: OnDelta) -> None:
        super().__init__(on_delta)
        self._message: Json = {}
        self._usage: Json = {}
        self._blocks: dict[int, Json] = {}
        self._arguments: dict[int, str] = {}

    def feed(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._message = event["message"] | {"stop_reason": None}
                self._usage = self._message.get("usage") or {}
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                self._announce(event["content_block"])
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
            case "message_delta":
                self._message |= event["delta"]
                self._usage |= {name: value for name, value in (event.get("usage") or {}).items() if value}
            case "message_stop":
                self._message["stop_reason"] = self._message.get("stop_reason") or "end_turn"

    def finish(self) -> Json | None:
        for index, arguments in self._arguments.items():
            self._blocks[index]["input"] = arguments
        content = [self._blocks[index] for index in sorted(self._blocks)]
        return self._message | {"content": content, "usage": self._usage} if self._message.get("stop_reason") else None

    def usage(self) -> Usage:
        with suppress(ValueError, AttributeError):
            return read_usage(self._usage)
        return Usage()

    def _extend(self, index: int, delta: Json) -> None:
        block = self._blocks[index]
        if delta.get("partial_json"):
            self._arguments[index] = self._arguments.get(index, "") + delta["partial_json"]
        for name in ("text", "thinking"):
            if name in delta:
                block[name] = block.get(name, "") + delta[name]
        if "signature" in delta:
            block["signature"] = delta["signature"]
        self._announce(delta)

    def _announce(self, part: Json) -> None:
        if part.get("thinking"):
            self._on_delta("thinking", part["thinking"])
        if part.get("text"):
            self._on_delta("text", part["text"])


def claude_effort(chosen: str | None, thinking: bool = True) -> str | None:
    """`low` is the least that Claude takes."""
    return chosen if thinking and chosen not in ("none", "minimal") else "low"


def read_block(part: Json) -> list[Block]:
    """A call's id and input are mended in `part` too, so that it is valid when it goes back."""
    match part.get("type"):
        case "thinking" | "redacted_thinking":
            return [Block(kind="thinking", text=part.get("thinking") or "", signature=part.get("signature") or None)]
        case "text":
            return split_thinking(part.get("text") or "")
        case "tool_use":
            block = call_block(part.get("id"), part.get("name"), part.get("input"))
            part.update(id=block.id, input=block.input)
            return [block]
    return []


def read_usage(usage: Json) -> Usage:
    return Usage(
        input_tokens=usage.get("input_tokens") or 0,
        output_tokens=usage.get("output_tokens") or 0,
        cache_read_tokens=usage.get("cache_read_input_tokens") or 0,
        cache_write_tokens=usage.get("cache_creation_input_tokens") or 0,
    )


def _structured_output(schema: Json) -> list[Option]:
    from anthropic import transform_schema

    with suppress(ValueError):  # a schema that the API cannot express is left to the prompt
        fields = {"output_config": {"format": {"type": "json_schema", "schema": transform_schema(schema)}}}
        return [Option("structured output", fields, "output_config|schema|format|structured")]
    return []


def _message(message: Message) -> Json:
    if isinstance(message, str):
        return {"role": "user", "content": message}
    if isinstance(message, Reply):
        written = [_written(block) for block in message.blocks if block.kind != "thinking"]
        return {"role": "assistant", "content": message.raw if isinstance(message.raw, list) else written}
    results = [
        {"type": "tool_result", "tool_use_id": one.id, "content": one.content}
        | ({"is_error": True} if one.is_error else {})
        for one in message
    ]
    return {"role": "user", "content": results}


def _written(block: Block) -> Json:
    if block.kind == "text":
        return {"type": "text", "text": block.text}
    return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.input}
