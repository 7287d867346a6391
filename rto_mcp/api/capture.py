"""Run a task and record the run."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rto_mcp import llm
from rto_mcp.api.connection import Connected
from rto_mcp.api.stored import exported, save_trace
from rto_mcp.capture.agents import open_agent
from rto_mcp.capture.loop import DEFAULT_PROMPT, TOOL_SECONDS, Listener, run_agent
from rto_mcp.capture.tools import Executor, FunctionTools
from rto_mcp.capture.toolsfile import ClaudeAgent, ToolsFile
from rto_mcp.core import store
from rto_mcp.core.errors import ModelError, StoreError
from rto_mcp.core.redaction import redacted
from rto_mcp.core.settings import Settings
from rto_mcp.core.sync import run_sync
from rto_mcp.core.trace import Trace
from rto_mcp.llm.base import REPLY_TOKENS
from rto_mcp.llm.budget import Budget
from rto_mcp.report.markdown import format_trace

Tools = Iterable[Mapping[str, Any]] | None


async def capture_task(
    settings: Settings,
    task: str,
    system_prompt: str = "",
    tools_file: Path | ToolsFile | None = None,
    toolset: str = "",
    max_turns: int = 10,
    max_tokens: int = REPLY_TOKENS,
    listener: Listener | None = None,
    on_stored: Callable[[Trace], object] | None = None,
    budget: Budget | None = None,
) -> Trace:
    """The run, stored under its `session_id`. One that fails or is cancelled is stored too, as far as it got."""
    trace, model = Trace(), llm.connect(settings, budget) if settings.has_model else None
    listener = replace(listener or Listener(), on_turn=lambda run: _keep_draft(settings.without_key(run)))
    try:
        try:
            async with open_agent(settings, model, tools_file, toolset, max_turns, max_tokens, listener) as agent:
                await agent(task, system_prompt, trace=trace)
        finally:
            if trace.success is not None:
                trace = _stored(settings.without_key(trace))
                if on_stored:
                    on_stored(trace)
    except ModelError as error:
        raise type(error)(f"{error}\nThe run so far is kept: rto show {trace.session_id}") from None
    return trace


def claude_code(folder: Path, tools: Iterable[str]) -> ToolsFile:
    """What a tools file would say to make Claude Code the agent."""
    return ToolsFile(agents={"claude-code": ClaudeAgent(folder=folder, tools=list(tools))})


def write_trace(path: Path, trace: Trace) -> None:
    readable = path.suffix.lower() in (".md", ".txt")
    store.write_atomic(path, format_trace(trace) if readable else json.dumps(exported(trace), indent=1) + "\n")


def _stored(trace: Trace) -> Trace:
    """A run that was paid for is not lost because it cannot be stored."""
    try:
        draft, trace.session_id = _draft_file(trace), save_trace(trace)
    except StoreError as error:
        trace.warnings.append(f"the trace was not stored: {error}")
    else:
        draft.unlink(missing_ok=True)
    return trace


def _keep_draft(trace: Trace) -> None:
    """What is left of a run whose process is killed."""
    path = _draft_file(trace)
    with suppress(StoreError):
        store.save(path, "trace", redacted(trace).model_copy(update={"session_id": path.stem}))


def _draft_file(trace: Trace) -> Path:
    return store.stored_path("traces", f"partial-{trace.session_id}")


class TraceCapture(Connected):
    """Runs tasks with tools that are a Python function. A failure of the model gives a trace with `success=False`."""

    tool_timeout: float | None = TOOL_SECONDS
    inline_tools = False
    """Run a plain executor on the calling thread, one call at a time and with no timeout, as SQLite may need."""
    last_trace: Trace | None = None
    """The latest run, which holds its steps so far after Ctrl-C."""

    def run(
        self,
        task: str,
        system_prompt: str = DEFAULT_PROMPT,
        tools: Tools = None,
        tool_executor: Executor | None = None,
        max_turns: int = 10,
        max_tokens: int = REPLY_TOKENS,
    ) -> Trace:
        return self._wait(partial(self.run_async, task, system_prompt, tools, tool_executor, max_turns, max_tokens))

    def run_streaming(
        self,
        task: str,
        system_prompt: str = DEFAULT_PROMPT,
        tools: Tools = None,
        tool_executor: Executor | None = None,
        max_turns: int = 10,
        max_tokens: int = REPLY_TOKENS,
        on_thinking: Callable[[str], object] | None = None,
        on_text: Callable[[str], object] | None = None,
        on_tool_call: Callable[[str, dict[str, Any]], object] | None = None,
        on_error: Callable[[str], object] | None = None,
    ) -> Trace:
        """Like `run`, and passes on thinking and text piece by piece. `on_error` gets the reason of a failed run."""

        def on_delta(kind: str, text: str) -> None:
            if callback := on_thinking if kind == "thinking" else on_text:
                callback(text)

        arguments = (task, system_prompt, tools, tool_executor, max_turns, max_tokens)
        trace = self._wait(partial(self.run_async, *arguments, Listener(on_delta, on_tool_call)))
        if on_error and trace.error:
            on_error(trace.error)
        return trace

    async def run_async(
        self,
        task: str,
        system_prompt: str = DEFAULT_PROMPT,
        tools: Tools = None,
        tool_executor: Executor | None = None,
        max_turns: int = 10,
        max_tokens: int = REPLY_TOKENS,
        listener: Listener | None = None,
    ) -> Trace:
        toolbox = FunctionTools(tools, tool_executor, self.inline_tools)
        run = (self.llm, task, system_prompt or "", toolbox, max_turns, max_tokens)
        trace = self.last_trace = Trace()
        try:
            with suppress(ModelError):  # the trace holds it
                await run_agent(*run, tool_seconds=self.tool_timeout, listener=listener, trace=trace)
        finally:
            trace = self.last_trace = self.settings.without_key(trace)
        return trace

    def _wait(self, run: Callable[[], Any]) -> Trace:
        self.last_trace = None
        try:
            trace: Trace = run_sync(run)
        except KeyboardInterrupt as interrupt:
            if self.last_trace:
                interrupt.add_note(f"The run so far is kept: rto show {_stored(self.last_trace).session_id}")
            raise
        return trace
