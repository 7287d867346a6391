"""Tools that come from a tools file."""

import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rto_mcp.capture.agents import open_agent
from rto_mcp.capture.toolsfile import SECTIONS, ToolsFile, load_tools_file
from rto_mcp.core.errors import InputError, ModelError
from rto_mcp.core.settings import Settings
from rto_mcp.llm.scripted import ScriptedModel, call

pytestmark = pytest.mark.anyio

NOISY = {"command": sys.executable, "args": [str(Path(__file__).with_name("noisy_server.py"))]}


def tools_file(data):
    Path("tools.json").write_text(json.dumps(data), encoding="utf-8")
    return Path("tools.json")


async def run(data, *replies, toolset=""):
    async with open_agent(Settings(), ScriptedModel([*replies, "Done."]), tools_file(data), toolset) as agent:
        return await agent("Go")


def outcomes(trace):
    return [(each.result, each.success) for each in trace.tool_calls]


async def test_canned_results_are_chosen_by_their_arguments_and_never_made_up():
    results = [{"when": {"city": "Oslo"}, "result": {"celsius": 4}}, {"when": {"city": "Atlantis"}, "error": "sunk"}]
    tools = [{"name": "weather", "results": results}, {"name": "time", "result": "noon"}]
    trace = await run(tools, [*(call("weather", city=city) for city in ("oslo", "Atlantis", "Rome")), call("time")])
    assert outcomes(trace) == [
        ('{"celsius": 4}', True),
        ("Error: sunk", False),
        ("Error: weather has no result for these arguments", False),
        ("noon", True),
    ]


async def test_a_server_gets_its_own_variables_and_no_key_and_its_noise_stays_off_stdout(monkeypatch, capfd):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "mine")
    monkeypatch.setenv("TOWN", "Oslo")
    server = NOISY | {"env": {"PLACE": "${TOWN}, ${LAND:-Norway}"}}
    calls = [call("env_read", name="PLACE"), call("env_read", name="ANTHROPIC_API_KEY"), call("fail")]
    trace = await run({"mcpServers": {"noisy": server, "off": {"command": "missing", "disabled": True}}}, calls)
    assert outcomes(trace) == [("Oslo, Norway", True), ("unset", True), ("unset", False)]
    assert capfd.readouterr().out == ""


async def test_a_server_that_dies_fails_its_calls_and_not_the_run():
    trace = await run({"mcpServers": {"noisy": NOISY}}, call("die"), call("env_read"))
    assert [each.success for each in trace.tool_calls] == [False, False]
    assert trace.success


async def test_a_servers_tool_that_hangs_times_out():
    trace = await run({"mcpServers": {"noisy": NOISY}, "timeout": 0.1}, call("hang"))
    assert trace.tool_calls[0].fault == "timeout"


async def test_tools_of_the_same_name_are_told_apart_and_one_server_can_be_picked():
    data = {"mcpServers": {"x": NOISY, "y": NOISY | {"env": {"WHO": "y"}}}}
    assert outcomes(await run(data, call("y__env_read", name="WHO"))) == [("y", True)]
    assert (await run(data, toolset="x")).tools == ["env_read", "fail", "hang", "die"]


async def test_a_model_error_passes_through_open_servers_as_itself():
    with pytest.raises(ModelError, match="down"):
        await run({"mcpServers": {"noisy": NOISY}}, ModelError("down"))


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ({"mcpServers": {"s": {"command": "no-such-program"}}}, "cannot start the MCP server s"),
        ({"mcpServers": {"s": {"command": "sh", "args": ["-c", "echo no database >&2"]}}}, "no database"),
        ({"mcpServers": {"s": {"command": "${UNSET}"}}}, "UNSET is not set"),
        ({"mcpServers": {"s": {}}}, "mcpServers.s.*either"),
        ({"mcp_servers": {}}, "not a tools file"),
        ({"tools": [{"description": "nameless"}]}, "tools.0.*name"),
        ({"tools": [{"name": "a"}, {"name": "a"}]}, "two tools are named a"),
        ({"toolsets": {"one": {}, "two": {}}}, "name a toolset; the tools file has: one, two"),
        ({"agents": {"coder": {"folder": "missing"}}}, "does not exist"),
    ],
)
async def test_a_bad_tools_file_is_explained(data, problem):
    with pytest.raises(InputError, match=problem):
        await run(data)


async def test_a_toolset_is_only_a_name_in_the_operators_file():
    with pytest.raises(InputError, match="--tools FILE"):
        async with open_agent(Settings(), ScriptedModel([]), None, "sh -c true"):
            pass


KEYS = st.sampled_from([*SECTIONS, "name", "function", "results", "result", "when", "command", "folder"])
VALUES = st.recursive(
    st.sampled_from([None, 1, "a", "'"]), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_json_gives_a_tools_file_or_an_error(data):
    with suppress(InputError):
        assert isinstance(load_tools_file(tools_file(data)), ToolsFile)


@pytest.fixture
def http_server():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    code = f"from examples.weather_server import server; server.run('streamable-http', port={port})"
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) as process:
        while process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield process, f"http://127.0.0.1:{port}/mcp"
        process.kill()


@pytest.mark.verify
async def test_a_server_over_http_is_used_and_its_loss_fails_only_the_call(http_server):
    process, url = http_server

    def reply(request):
        if len(request.messages) == 3:
            process.kill()
            process.wait()
        return call("get_weather", city="Oslo") if len(request.messages) < 5 else "Done."

    async with open_agent(Settings(), ScriptedModel(reply), tools_file({"mcpServers": {"w": {"url": url}}})) as agent:
        trace = await agent("Go")
    assert trace.tool_calls[0].result == "4 C, sleet"
    assert (trace.tool_calls[1].success, trace.success) == (False, True)
    with pytest.raises(InputError, match="cannot start the MCP server w"):
        await run({"mcpServers": {"w": {"url": url}}})
