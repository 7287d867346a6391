"""The agent loop: ask the model, run its calls, and record every step."""

import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import anyio

from rto_mcp.capture.tools import Toolbox, Toolboxes, ToolReply
from rto_mcp.core.errors import BudgetError, InputError, ModelError
from rto_mcp.core.text import count, well_formed
from rto_mcp.core.trace import Marker, Step, ToolCall, Trace
from rto_mcp.llm.base import REPLY_TOKENS, Block, Model, OnDelta, Reply, Request, ToolResult

DEFAULT_PROMPT = "You are a helpful assistant."
TOOL_SECONDS = 120.0

_CALL_MARKUP = re.compile(r"<(?:\w+:)?(?:tool_call|function_calls)>|<invoke name=|<function=|\[TOOL_CALLS?\]")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*+`", re.DOTALL)


@dataclass(frozen=True)
class Listener:
    """Told of a run as it happens. With `on_delta`, replies are streamed."""

    on_delta: OnDelta | None = None
    on_call: Callable[[str, dict[str, Any]], object] | None = None
    on_turn: Callable[[Trace], object] | None = None
    """Gets the run so far after each turn that is not the last."""


async def run_agent(
    model: Model,
    task: str,
    system_prompt: str = "",
    toolbox: Toolbox | None = None,
    max_turns: int = 10,
    max_tokens: int = REPLY_TOKENS,
    *,
    tool_seconds: float | None = TOOL_SECONDS,
    listener: Listener | None = None,
    trace: Trace | None = None,
) -> Trace:
    """One run. A run that the agent ended badly has `success=False`; a failure of the model is raised instead.

    Pass an empty `trace` to be filled, and it holds the run so far after a failure or a cancellation too.
    """
    check_sizes(max_turns, max_tokens)
    toolbox = toolbox or Toolboxes([])
    with recording(trace or Trace(), task, system_prompt) as trace:
        trace.model, trace.tools = model.name, [tool.name for tool in toolbox.tools]
        request = Request(messages=[task], system=system_prompt, tools=toolbox.tools, max_tokens=max_tokens)
        await _Run(model, toolbox, trace, listener or Listener(), tool_seconds).play(request, max_turns)
    return trace


def check_sizes(max_turns: int, max_tokens: int) -> None:
    if max_turns < 1 or max_tokens < 1:
        raise InputError("max_turns and max_tokens must be at least 1")


@contextmanager
def recording(trace: Trace, task: str, system_prompt: str) -> Iterator[Trace]:
    """Open a trace, and close it with the reason for whatever stops the run."""
    if not task.strip():
        raise InputError("the task is empty")
    trace.session_id, trace.started_at = str(uuid.uuid4()), datetime.now(UTC)
    trace.task, trace.system_prompt = well_formed(task), well_formed(system_prompt)
    trace.add(Step(kind="user", text=trace.task, time=trace.started_at))
    try:
        yield trace
    except ModelError as error:
        fail(trace, "cut_off" if isinstance(error, BudgetError) else "api_error", str(error))
        raise
    except (KeyboardInterrupt, anyio.get_cancelled_exc_class()):
        fail(trace, "interrupt", "the run was interrupted")
        raise
    finally:
        trace.completed_at, trace.total_tokens = datetime.now(UTC), trace.usage.total


def fail(trace: Trace, marker: Marker | None, reason: str) -> None:
    trace.success, trace.error = False, reason
    if marker:
        trace.add(Step(kind="marker", marker=marker, text=reason, turn=trace.total_turns, time=datetime.now(UTC)))


@dataclass
class _Run:
    model: Model
    toolbox: Toolbox
    trace: Trace
    listener: Listener
    tool_seconds: float | None

    async def play(self, request: Request, max_turns: int) -> None:
        for _ in range(max_turns):
            reply = await self._ask(request)
            calls = self._record(reply)
            if reply.stop in ("refusal", "cut_off") or not (calls or reply.stop == "pause"):
                self._end(reply, calls)
                return
            request.messages.append(reply)
            if calls:
                request.messages.append(await self._run_together(calls, reply.calls))
            if self.listener.on_turn:
                self.listener.on_turn(self.trace)
        fail(self.trace, "cut_off", f"reached max_turns ({count(max_turns, 'turn')}) without a final answer")

    async def _ask(self, request: Request) -> Reply:
        """A reply that the provider gave up on is discarded, and asked for once more."""
        for _ in range(2):
            reply = await self.model.complete(request, self.listener.on_delta)
            self.trace.usage += reply.usage
            if reply.stop != "invalid":
                return reply
        raise ModelError(f"{self.model.name} gave up on its reply twice ({reply.stop_detail})")

    def _record(self, reply: Reply) -> list[ToolCall]:
        turn = self.trace.total_turns
        self.trace.total_turns += 1
        self.trace.model = reply.model or self.trace.model
        self.trace.warnings += [note for note in reply.notes if note not in self.trace.warnings]
        blocks = [block for block in reply.blocks if block.kind != "text" or block.text.strip()]
        steps = [self.trace.add(_step(block, turn)) for block in blocks]
        if steps and reply.usage.total:
            steps[0].usage = reply.usage
        return [step.call for step in steps if step.call]

    def _end(self, reply: Reply, calls: list[ToolCall]) -> None:
        for call in calls:
            self._settle(call, ToolReply.failure("not run, because the reply was not complete", "cancelled"))
        self.trace.final_response = "\n".join(b.text for b in reply.blocks if b.kind == "text").strip() or None
        detail = f" ({reply.stop_detail})" if reply.stop_detail else ""
        if reply.stop == "refusal":
            fail(self.trace, "refusal", f"the model refused{detail}")
        elif reply.stop == "cut_off":
            fail(self.trace, "cut_off", f"the reply was cut off at a token limit{detail}")
        elif _CALL_MARKUP.search(_CODE.sub("", reply.text)):
            fail(self.trace, None, "the model wrote a tool call as text, so it was never executed")
        elif not self.trace.final_response:
            fail(self.trace, None, "the model ended with an empty reply")
        else:
            self.trace.success = True

    async def _run_together(self, calls: list[ToolCall], blocks: list[Block]) -> list[ToolResult]:
        interrupts: list[KeyboardInterrupt] = []

        async def run(call: ToolCall, block: Block) -> None:
            try:
                self._settle(call, await self._outcome(block))
            except KeyboardInterrupt as interrupt:  # raised inside a task, it would stop the event loop at once
                interrupts.append(interrupt)
                group.cancel_scope.cancel()

        try:
            for call in calls:
                if self.listener.on_call:
                    self.listener.on_call(call.name, call.input)
            async with anyio.create_task_group() as group:
                for call, block in zip(calls, blocks, strict=True):
                    group.start_soon(run, call, block)
        finally:
            for call in calls:
                if call.success is None:
                    self._settle(call, ToolReply.failure("the run was interrupted", "interrupted"))
        if interrupts:
            raise interrupts[0]
        return [
            ToolResult(id=call.id, content=call.output or "(no output)", is_error=not call.success) for call in calls
        ]

    async def _outcome(self, block: Block) -> ToolReply:
        names = self.trace.tools
        if names and block.name not in names:
            return ToolReply.failure(f"there is no tool named {block.name}; use {', '.join(names)}", "unknown_tool")
        if block.problem:
            return ToolReply.failure(block.problem, "invalid_input")
        with anyio.move_on_after(self.tool_seconds):
            return await self.toolbox.call(block.name, block.input)
        return ToolReply.failure(f"{block.name} timed out after {self.tool_seconds:g} seconds", "timeout")

    def _settle(self, call: ToolCall, outcome: ToolReply) -> None:
        call.result, call.success, call.fault = well_formed(outcome.text), outcome.error is None, outcome.fault
        call.error = outcome.error and well_formed(outcome.error)
        self.trace.warnings += [f"turn {call.turn_index}: {call.name} {note}" for note in outcome.notes]


def _step(block: Block, turn: int) -> Step:
    if block.kind == "tool_use":
        call = ToolCall(id=block.id, name=block.name, input=block.input, turn_index=turn)
        return Step(kind="tool", turn=turn, time=datetime.now(UTC), call=call)
    text = block.text.strip() if block.kind == "text" else block.text
    return Step(kind=block.kind, turn=turn, time=datetime.now(UTC), text=text, signature=block.signature)
