"""Tools that live in other MCP servers."""

import json
import math
import os
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

import anyio
import httpx2
from anyio.abc import TaskStatus
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents

from rto_mcp.capture.tools import Toolbox, ToolReply
from rto_mcp.capture.toolsfile import McpServer
from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten
from rto_mcp.llm.base import Tool

START_SECONDS = 120

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^{}]*))?\}")


class ServerTools:
    """The tools of one connected server."""

    def __init__(self, name: str, client: Client, tools: list[Tool]) -> None:
        self.name, self.tools, self._client = name, tools, client
        self._own_names: dict[str, str] = {}

    def rename(self, clashing: set[str]) -> None:
        """Give each tool a name that model APIs accept, and that no other server's tool has."""
        for tool in self.tools:
            name = f"{self.name}__{tool.name}" if tool.name in clashing else tool.name
            name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[-64:]
            self._own_names[name], tool.name = tool.name, name

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolReply:
        try:
            result = await self._client.call_tool(self._own_names[name], arguments)
        except Exception as error:
            return ToolReply.failure(f"the MCP server {self.name} failed: {_cause(error)}")
        text = _text(result)
        return ToolReply(text=text, error=text) if result.is_error else ToolReply.of(text)


@asynccontextmanager
async def connected(servers: Mapping[str, McpServer], folder: Path) -> AsyncIterator[list[Toolbox]]:
    """Start the servers, and stop them afterwards."""
    failure: BaseException | None = None
    finished = anyio.Event()
    async with anyio.create_task_group() as group:
        try:
            boxes: list[ServerTools] = [
                await group.start(_keep_open, name, server, folder, finished)
                for name, server in servers.items()
                if not server.disabled
            ]
            names = Counter(tool.name for box in boxes for tool in box.tools)
            for box in boxes:
                box.rename({name for name, number in names.items() if number > 1})
            yield [*boxes]
        except (Exception, KeyboardInterrupt) as error:  # the task group would wrap it in a group
            failure = error
        finished.set()
    if failure:
        raise failure


async def _keep_open(
    name: str, server: McpServer, folder: Path, finished: anyio.Event, *, task_status: TaskStatus[ServerTools]
) -> None:
    """A client that loses its connection cancels the task that opened it, so each has a task of its own."""
    box = None
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            with anyio.fail_after(START_SECONDS) as clock:
                async with AsyncExitStack() as stack:
                    client = await stack.enter_async_context(await _client(server, folder, log, stack))
                    box, clock.deadline = ServerTools(name, client, await _list_tools(client)), math.inf
                    task_status.started(box)
                    await finished.wait()
        except Exception as error:
            if box is None:  # one that fails later has each lost call recorded
                log.seek(0)
                cause = "it does not answer" if isinstance(error, TimeoutError) else _cause(error)
                said = shorten(redact(log.read())[-300:], 301)
                raise InputError(f"cannot start the MCP server {name}: {cause}. {said}".strip()) from None


async def _client(server: McpServer, folder: Path, log: TextIO, stack: AsyncExitStack) -> Client:
    if server.command:
        # The child gets PATH, HOME and the like, and what its entry names. It does not inherit keys.
        parameters = StdioServerParameters(
            command=_expanded(server.command),
            args=[*map(_expanded, server.args)],
            env={name: _expanded(value) for name, value in server.env.items()},
            cwd=folder / _expanded(server.cwd),
            encoding_error_handler="replace",
        )
        return Client(stdio_client(parameters, errlog=log))
    url, headers = _expanded(server.url), {name: _expanded(value) for name, value in server.headers.items()}
    if server.type == "sse":
        return Client(sse_client(url, headers), mode="legacy")
    http = await stack.enter_async_context(
        httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(None, connect=10))
    )
    return Client(streamable_http_client(url, http_client=http))


async def _list_tools(client: Client) -> list[Tool]:
    page = await client.list_tools()
    listed = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        listed += page.tools
    return [Tool(name=tool.name, description=tool.description or "", input_schema=tool.input_schema) for tool in listed]


def _expanded(text: str) -> str:
    """Fill in `${NAME}` and `${NAME:-default}`, as Claude Code does in this kind of file."""

    def value(match: re.Match[str]) -> str:
        if (found := os.environ.get(match[1], match[2])) is None:
            raise InputError(f"the variable {match[1]} is not set")
        return found

    return _VARIABLE.sub(value, text)


def _text(result: CallToolResult) -> str:
    parts = []
    for part in result.content:
        item = part.resource if isinstance(part, EmbeddedResource) else part
        if isinstance(item, TextContent | TextResourceContents):
            parts.append(item.text)
        else:
            parts.append(f"[{part.type} not shown] {getattr(item, 'uri', '')}".strip())
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return shorten(redact(str(error)), 300) or type(error).__name__
