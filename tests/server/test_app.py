import json
import os
import re
import shutil
import subprocess
import sys

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from rto_mcp.core import store
from rto_mcp.core.access import Access
from rto_mcp.core.settings import Settings
from rto_mcp.server import quota
from rto_mcp.server.app import Options, Server
from tests import runs

pytestmark = pytest.mark.anyio

TOOLS = [
    "analyze_trace",
    "capture_trace",
    "detect_complexity",
    "generate_skill",
    "optimize_prompt",
    "set_thinking_mode",
    "think",
]
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}


async def diagnoses(client, mode):
    result = await client.call_tool("analyze_trace", {"source": str(runs.faulty())})
    return client.protocol_version == REVISIONS[mode] and result.structured_content["patterns"] != []


async def test_the_tool_list_is_small_and_flat(server):
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
    listed = json.dumps([tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools])
    assert sorted(tool.name for tool in tools) == TOOLS
    assert len(listed) < 10_000
    assert not re.search(r'"(\$ref|\$defs|anyOf|oneOf|allOf|const)"|"type": \[', listed)
    for tool in tools:
        for name, schema in tool.input_schema["properties"].items():
            assert schema["type"] != "array" or schema["items"]["type"]
            assert not re.search("command|url|key", name)


@pytest.mark.parametrize("mode", REVISIONS)
async def test_stdio_serves_both_revisions(mode):
    program = StdioServerParameters(command=sys.executable, args=["-m", "rto_mcp", "serve"], env=dict(os.environ))
    async with Client(program, mode=mode) as client:
        assert await diagnoses(client, mode)


async def test_http_serves_both_revisions_and_refuses_what_it_should(serve_http, tmp_path):
    url, token = serve_http(RTO_TOKEN="t0ken"), {"Authorization": "Bearer t0ken"}
    for mode in REVISIONS:
        async with (
            httpx2.AsyncClient(headers=token) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as client,
        ):
            assert await diagnoses(client, mode)
            for tool in ("analyze_trace", "capture_trace"):
                refusal = await client.call_tool(tool, {"source": str(runs.faulty(tmp_path / "outside.json"))})
                assert refusal.is_error and "outside the folders" in refusal.content[0].text
    bad = [{}, {"Authorization": "Bearer other"}, token | {"Origin": "http://a.example"}, token | {"Host": "a.example"}]
    assert [httpx2.post(url, headers=headers, json={}).status_code for headers in bad] == [401, 401, 403, 421]


def test_serving_beyond_loopback_needs_a_token():
    command = [sys.executable, "-m", "rto_mcp", "serve", "--http", "--server-name", "rto.example"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "RTO_TOKEN" in done.stderr) == (2, True)


async def test_an_unknown_tool_is_an_error_of_the_protocol(server):
    async with Client(server) as client:
        with pytest.raises(MCPError, match="the tools are") as caught:
            await client.call_tool("analyse", {})
    assert caught.value.code == -32602


async def test_no_tool_that_runs_an_agent_or_replaces_files_is_called_harmless(server):
    harmless = [
        tool.name
        for tool in await server.list_tools()
        if tool.annotations and (tool.annotations.read_only_hint or tool.annotations.destructive_hint is False)
    ]
    assert sorted(harmless) == ["detect_complexity", "set_thinking_mode", "think"]


async def test_http_clients_store_up_to_a_bound_and_can_still_read(monkeypatch):
    async def imported(number):
        return await client.call_tool(
            "capture_trace", {"messages": [{"role": "user", "content": f"{number} " * 300_000}]}
        )

    async with Client(Server(Options(Settings(), Access.for_remote(), max_store=1))) as client:
        first, _, refused = [await imported(number) for number in range(3)]
        assert refused.is_error and "limit of 1 MB" in refused.content[0].text
        assert not (await client.call_tool("analyze_trace", {"source": first.structured_content["trace_id"]})).is_error
    monkeypatch.setattr(quota, "MEASURED_EVERY", 0)
    async with Client(Server(Options(Settings(), Access.for_remote(), max_store=1))) as client:
        assert (await imported(3)).is_error
        shutil.rmtree(store.data_folder())
        assert not (await imported(3)).is_error
