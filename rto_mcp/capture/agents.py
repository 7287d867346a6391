"""An agent ready to take tasks: a model with a toolset, or Claude Code."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Protocol

from rto_mcp import llm
from rto_mcp.capture.canned import CannedTools
from rto_mcp.capture.loop import Listener, check_sizes, run_agent
from rto_mcp.capture.tools import Toolbox, Toolboxes
from rto_mcp.capture.toolsfile import ClaudeAgent, ToolsFile, load_tools_file
from rto_mcp.core.errors import InputError
from rto_mcp.core.settings import Settings
from rto_mcp.core.trace import Trace
from rto_mcp.llm.base import REPLY_TOKENS, Model


class Agent(Protocol):
    async def __call__(self, task: str, system_prompt: str = "", trace: Trace | None = None) -> Trace:
        """One run, as `run_agent` describes. Several may go on together."""
        ...


@asynccontextmanager
async def open_agent(
    settings: Settings,
    model: Model | None = None,
    tools_file: Path | ToolsFile | None = None,
    toolset: str = "",
    max_turns: int = 10,
    max_tokens: int = REPLY_TOKENS,
    listener: Listener | None = None,
) -> AsyncIterator[Agent]:
    """Any MCP servers run until the block ends. With no `model`, the settings name it."""
    check_sizes(max_turns, max_tokens)
    if toolset and not tools_file:
        raise InputError(f"no toolset is named {toolset[:80]!r}; toolsets come from the file given as --tools FILE")
    file = load_tools_file(tools_file) if isinstance(tools_file, Path) else tools_file or ToolsFile()
    chosen = file.pick(toolset)
    async with AsyncExitStack() as stack:
        if isinstance(chosen, ClaudeAgent):
            from rto_mcp.capture.claude_code import ClaudeCode

            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="rto-", ignore_cleanup_errors=True))
            spec = chosen.model_copy(update={"folder": file.folder / chosen.folder.expanduser()})
            yield ClaudeCode(spec, settings, max_turns, Path(scratch))
            return

        speaker = model or llm.connect(settings)
        boxes: list[Toolbox] = [CannedTools(chosen.tools)]
        if chosen.servers:
            from rto_mcp.capture.servers import connected

            boxes += await stack.enter_async_context(connected(chosen.servers, file.folder))
        toolbox, seconds = Toolboxes(boxes), chosen.timeout

        async def agent(task: str, system_prompt: str = "", trace: Trace | None = None) -> Trace:
            run = (speaker, task, system_prompt, toolbox, max_turns, max_tokens)
            return await run_agent(*run, tool_seconds=seconds, listener=listener, trace=trace)

        yield agent
