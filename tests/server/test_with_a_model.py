"""capture_trace and analyze_trace where they call a model."""

import json
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
from mcp import Client

from rto_mcp.core.settings import load_settings
from rto_mcp.server.app import Options, Server
from tests import runs
from tests.model_server import KEY, ModelServer, Say, error
from tests.optimizing import name_server
from tests.weather import JUDGED, LOOKUP, REPORT, TASK, tools_file

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def client(patience=40, **options):
    """Yields a function that calls a tool, and gives its data or the text of its error."""
    server = Server(Options(load_settings(), **options))
    server.jobs.patience = patience
    async with Client(server) as connected:

        async def ask(tool, **arguments):
            result = await connected.call_tool(tool, arguments)
            assert KEY not in result.model_dump_json()
            return result.content[0].text if result.is_error else result.structured_content

        yield ask
    server.jobs.close()


async def finished(ask, tool, reply, handle):
    with anyio.fail_after(30):
        while reply.get("status") == "running":
            reply = await ask(tool, **{handle: reply[handle]})
    return reply


async def test_a_task_is_run_with_a_named_toolset_and_its_trace_can_be_judged(monkeypatch):
    with ModelServer([LOOKUP, REPORT, JUDGED]) as model:
        name_server(monkeypatch, model)
        async with client(tools_file=tools_file()) as ask:
            run = await ask("capture_trace", task=TASK, system_prompt="Be brief.", toolset="weather")
            plain = await ask("analyze_trace", source=run["trace_id"])
            assert (len(model.bodies), plain["analyzer_model"]) == (2, "")
            judged = await ask("analyze_trace", source=run["trace_id"], judge=True)
    assert (run["status"], run["success"], run["tool_calls"], run["thinking_blocks"]) == ("done", True, 1, 1)
    assert model.bodies[0]["messages"][0]["content"] == "Be brief."
    assert [(each["origin"], each["evidence"]) for each in judged["patterns"]] == [("judge", ["It is sunny"])]
    assert judged["critical_step"] == 3


@pytest.mark.parametrize("cancel", [False, True])
async def test_a_slow_task_can_be_awaited_or_cancelled_and_its_steps_so_far_are_kept(monkeypatch, cancel):
    reached, released = threading.Event(), threading.Event()

    def slow(body):
        reached.set()
        released.wait(30)
        return REPORT

    with ModelServer([LOOKUP, slow]) as model:
        name_server(monkeypatch, model)
        async with client(patience=0.05, tools_file=tools_file()) as ask:
            started = await ask("capture_trace", task=TASK)
            await anyio.to_thread.run_sync(reached.wait, 30)
            if not cancel:
                released.set()
            reply = await ask("capture_trace", run_id=started["run_id"], cancel=cancel)
            ended = await finished(ask, "capture_trace", reply, "run_id")
            released.set()
            steps = await ask("analyze_trace", source=ended["trace_id"], steps="2")
    assert (started["status"], ended["status"]) == ("running", "cancelled" if cancel else "done")
    assert (ended["success"], "rain" in json.dumps(steps)) == (not cancel, True)


async def test_a_failing_model_is_an_error_that_names_the_partial_run(monkeypatch):
    with ModelServer([error(500, f"no access for {KEY}")]) as model:
        name_server(monkeypatch, model)
        async with client() as ask:
            message = await ask("capture_trace", task=TASK)
            kept = await ask("analyze_trace", source=message.split()[-1])
    assert ("HTTP 500" in message, kept["stats"]["steps"]) == (True, 2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"task": TASK, "cancel": True}, "needs the `run_id`"),
        ({"run_id": "capture-0"}, "no capture has this run_id"),
        ({"task": TASK, "toolset": "shell"}, "no toolset is named"),
        ({"task": TASK}, "no model is set"),
    ],
)
async def test_a_capture_that_cannot_start_says_why(arguments, words):
    async with client() as ask:
        assert words in await ask("capture_trace", **arguments)


async def test_a_sentence_is_captured_and_judged_and_a_slow_one_gives_a_cursor(monkeypatch):
    released = threading.Event()
    with ModelServer([lambda body: released.wait(30) and Say("It is sunny."), '{"patterns": []}']) as model:
        name_server(monkeypatch, model)
        async with client(patience=0.05) as ask:
            started = await ask("analyze_trace", source=TASK)
            released.set()
            result = await finished(ask, "analyze_trace", started, "cursor")
    assert (started["status"], result["analyzer_model"], result["stats"]["steps"]) == ("running", "gpt-4o", 2)


async def test_a_key_that_merely_sits_in_the_environment_is_not_spent(monkeypatch):
    with ModelServer() as model:
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        async with client() as ask:
            assert "reads as a sentence" in await ask("analyze_trace", source="Why did my last run fail?")
            assert (await ask("analyze_trace", source=str(runs.faulty())))["patterns"]
    assert not model.bodies


async def test_a_failed_judge_leaves_the_rules_findings_and_a_folder_is_never_sent(monkeypatch):
    with ModelServer(["Score: 85/100"] * 2) as model:
        name_server(monkeypatch, model)
        async with client() as ask:
            plain, judged = [await ask("analyze_trace", source=str(runs.faulty()), judge=on) for on in (False, True)]
            assert "one run at a time" in await ask("analyze_trace", source=str(Path.cwd()), judge=True)
    assert (judged["patterns"], judged["overall_score"]) == (plain["patterns"], plain["overall_score"])
    assert ("judge failed" in judged["warnings"][-1], len(model.bodies)) == (True, 2)
