"""The user's signed-in Claude Code as a plain model, for people with a subscription and no key."""

import json
import tempfile
from pathlib import Path
from typing import Any

from rto_mcp.core.prompts import render
from rto_mcp.core.settings import Settings
from rto_mcp.llm.base import Block, Message, OnDelta, Reply, Request, StopReason
from rto_mcp.llm.blocks import announce, call_block
from rto_mcp.llm.claude_process import ClaudeRun, failed
from rto_mcp.llm.messages import STOPS, claude_effort, read_block, read_usage

_CALL = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "input": {"type": "object"}},
    "required": ["name", "input"],
}
TURN_SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "tool_calls": {"type": "array", "items": _CALL}},
    "required": ["text", "tool_calls"],
}
"""The program takes one prompt and none of our tools, so a turn that may call them is asked for in this shape."""


class ClaudeCli:
    def __init__(self, settings: Settings) -> None:
        self.name, self._limits = settings.model, settings.limits

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        with tempfile.TemporaryDirectory(prefix="rto-") as folder:
            system = Path(folder, "system.md")
            system.write_text(request.system or "Answer the user.", encoding="utf-8", errors="replace")
            limit = {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(request.max_tokens)}
            run = ClaudeRun(Path(folder), ["--system-prompt-file", str(system), *self._arguments(request)], limit)
            result = await run.finish(_prompt(request), self._limits.timeout)
        messages = [event["message"] for event in run.events() if event.get("type") == "assistant"]
        parts = [block for message in messages for part in message["content"] for block in read_block(part)]
        stop = _stop(result)
        answer = [] if result.get("is_error") else _answer(result, bool(request.tools))
        # The program may fall back to another model, so the one that answered is recorded.
        names = [name for message in messages if (name := message.get("model")) != "<synthetic>"]
        reply = Reply(
            blocks=[block for block in parts if block.kind == "thinking"] + answer,
            stop="tool_use" if any(block.kind == "tool_use" for block in answer) else stop,
            stop_detail=result.get("stop_reason") or "",
            usage=read_usage(result.get("usage") or {}),
            model=next(filter(None, reversed(names)), self.name),
        )
        return announce(reply, on_delta)

    def _arguments(self, request: Request) -> list[str]:
        arguments = ["--tools", "", f"--model={self.name}"]
        if effort := claude_effort(self._limits.effort, request.thinking):
            arguments += ["--effort", effort]
        if schema := TURN_SCHEMA if request.tools else request.json_schema:
            arguments += ["--json-schema", json.dumps(schema)]
        return arguments


def _stop(result: dict[str, Any]) -> StopReason:
    """A refusal or a cut-off is a reply. Any other error is none."""
    stop = STOPS.get(result.get("stop_reason") or "", "end")
    if not result.get("is_error"):
        return "end" if stop == "tool_use" else stop
    if "output token maximum" in str(result.get("result")):
        return "cut_off"
    if "structured_output" in str(result.get("subtype")):
        return "invalid"
    if stop in ("refusal", "cut_off"):
        return stop
    raise failed(result.get("result") or result.get("errors") or result.get("subtype"))


def _answer(result: dict[str, Any], with_tools: bool) -> list[Block]:
    data = result.get("structured_output")
    if not isinstance(data, dict):
        return [Block(kind="text", text=result.get("result") or "")]
    if not with_tools:
        return [Block(kind="text", text=json.dumps(data, ensure_ascii=False))]
    calls = [call_block(None, call.get("name"), call.get("input")) for call in data.get("tool_calls") or []]
    return [Block(kind="text", text=data.get("text") or ""), *calls]


def _prompt(request: Request) -> str:
    if len(request.messages) == 1 and isinstance(request.messages[0], str) and not request.tools:
        return request.messages[0]
    return render(
        Path(__file__).with_name("conversation.md"),
        tools=[tool.model_dump_json() for tool in request.tools],
        messages=[json.dumps(_entry(message), ensure_ascii=False) for message in request.messages],
    )


def _entry(message: Message) -> dict[str, Any]:
    if isinstance(message, str):
        return {"user": message}
    if isinstance(message, Reply):
        calls = [call.model_dump(include={"id", "name", "input"}) for call in message.calls]
        return {"assistant": message.text, "tool_calls": calls}
    return {"tool_results": [result.model_dump() for result in message]}
