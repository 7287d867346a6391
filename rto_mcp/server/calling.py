"""Which session made a tool call.

The server outlives `/clear`, and several sessions can share a folder, so neither its environment nor the newest
file says who is calling. The call itself does: Claude Code sends the id that it is about to write to the transcript,
and Codex the id of its thread. With the plugin, a hook has usually filled in `source` before it comes to this.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
from anyio.to_thread import run_sync
from mcp.server.mcpserver import Context

from rto_mcp.core.errors import InputError

if TYPE_CHECKING:
    from rto_mcp.server.app import Server

PATIENCE_SECONDS = 3.0


def meta_of(ctx: Context[Any, Any]) -> dict[str, Any]:
    """What the client sent beside the arguments."""
    try:
        return dict(ctx.request_context.meta or {})
    except ValueError:  # a direct call has no request
        return {}


async def calling_session(server: "Server", ctx: Context[Any, Any]) -> Path:
    """The transcript of the calling session. For a subagent it is the main one, which includes the subagent's."""
    from rto_mcp.guard.transcripts import session_with_call
    from rto_mcp.readers.find import session_by_id

    meta = meta_of(ctx)
    if isinstance(call_id := meta.get("claudecode/toolUseId"), str):
        with anyio.move_on_after(PATIENCE_SECONDS):
            while not (path := await run_sync(session_with_call, call_id)):
                await anyio.sleep(0.05)
            return server.options.access.check(path)
    if isinstance(thread := meta.get("threadId"), str) and (path := await run_sync(session_by_id, thread)):
        return server.options.access.check(path)
    advice = "Pass `source`: a session id, a transcript file, or `latest` for the newest session of this folder."
    if not server.options.access.remote and (first := os.environ.get("CLAUDE_CODE_SESSION_ID")):
        advice += f" Session {first} started this server; after /clear or /resume that is no longer the current one."
    raise InputError(f"cannot tell which session is calling, so nothing was analysed. {advice}")
