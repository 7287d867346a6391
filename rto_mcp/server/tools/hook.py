"""The tool behind the hooks of Claude Code and Codex. It is offered only by `rto serve --hooks`."""

import json
import os
import sys
from typing import TYPE_CHECKING, Annotated

import anyio
from mcp.types import ToolAnnotations
from pydantic import BeforeValidator

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

Text = Annotated[str, BeforeValidator(lambda value: value if isinstance(value, str) else json.dumps(value))]
"""Claude Code sends every field as a string. Should that change, the hooks still work."""

SWITCH_SECONDS = 0.0002
"""A hook gives up the interpreter at each file access, and by default waits 5 ms for a busy job to hand it back."""


def register(server: "Server") -> None:
    if not server.options.hooks:
        return
    from rto_mcp.api.hooks import Hooks

    hooks = Hooks(server.options.access.project if os.environ.get("CLAUDE_PROJECT_DIR") else None)
    own_threads = anyio.CapacityLimiter(16)
    sys.setswitchinterval(SWITCH_SECONDS)

    @server.tool(structured_output=False, annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    async def hook(
        hook_event_name: Text = "",
        transcript_path: Text = "",
        cwd: Text = "",
        agent_id: Text = "",
        prompt: Text = "",
        tool_use_id: Text = "",
        tool_input: Text = "",
        tool_calls: Text = "",
        stop_hook_active: Text = "",
        last_assistant_message: Text = "",
        background_tasks: Text = "",
        agent_transcript_path: Text = "",
        tool_name: Text = "",
        client: Text = "",
    ) -> str:
        """Internal: the assistant's hooks call this. Never call it yourself."""
        payload = {name: value for name, value in locals().items() if isinstance(value, str)}
        reply = await anyio.to_thread.run_sync(hooks.answer, payload, limiter=own_threads, abandon_on_cancel=True)
        return json.dumps(reply) if reply else ""
