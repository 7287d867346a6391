"""Stored traces, offered as MCP resources."""

from typing import Any

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError
from mcp.types import Resource

from rto_mcp.core.errors import RtoError

MAX_LISTED = 100
MAX_BYTES = 4 * 2**20


def register(server: MCPServer[Any]) -> None:
    @server.resource("trace://{trace_id}", mime_type="application/json", description="A stored run, in rto's format.")
    async def trace(trace_id: str) -> str:
        return await anyio.to_thread.run_sync(_read, trace_id)


def stored_traces(since: float) -> list[Resource]:
    from rto_mcp.api import stored

    return [
        Resource(uri=f"trace://{path.stem}", name=path.stem, mime_type="application/json")
        for path in stored.trace_files(since)[:MAX_LISTED]
    ]


def _read(trace_id: str) -> str:
    from rto_mcp.api import stored
    from rto_mcp.core.text import read_text

    path = stored.trace_file(trace_id)
    if path is None:
        raise ResourceError("no stored trace has this id; capture_trace stores one and returns its id")
    if path.stat().st_size > MAX_BYTES:
        raise ResourceError(f"this trace is over {MAX_BYTES >> 20} MB; read it with analyze_trace and `steps`")
    try:
        return read_text(path)
    except RtoError as error:
        raise ResourceError(str(error)) from error
