import json
import os
import shutil
from pathlib import Path

import anyio
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcp import Client

from rto_mcp.analysis import Analyzer
from rto_mcp.api.cursor import Cursor
from rto_mcp.cli import main
from rto_mcp.core.settings import load_settings
from rto_mcp.guard import journal
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.journal import journal_file, recent_decisions
from rto_mcp.server.app import Options, Server
from rto_mcp.server.jobs import MAX_RUNNING
from tests.conftest import ROOT

CLAIM = "Fixed. All tests pass."


@pytest.mark.parametrize(("mode", "replies"), [("off", []), ("warn", [["systemMessage"]] * 2)])
def test_off_tells_no_one_and_warn_only_the_person(failing, mode, replies):
    Path(".rto.toml").write_text(f'mode = "{mode}"')
    assert [list(reply) for reply in (*failing.loop(), failing.stop(CLAIM)) if reply] == replies


def test_the_environment_overrides_the_projects_mode(failing, monkeypatch):
    Path(".rto.toml").write_text('mode = "correct"')
    monkeypatch.setenv("RTO_GUARD", "off")
    assert failing.stop(CLAIM) == {}


def test_a_muted_rule_is_silent_and_the_others_are_not(failing):
    Path(".rto.toml").write_text('muted = ["claim-contradicted"]')
    assert failing.loop()
    assert failing.stop("All tests pass.") == {}


def test_inside_a_claude_that_rto_started_hooks_do_nothing(failing, monkeypatch):
    before = recent_decisions()
    monkeypatch.setenv("RTO_NESTED", "1")
    assert failing.stop(CLAIM) == {}
    assert recent_decisions() == before


def test_a_prompt_gets_the_thinking_modes_guidance_and_the_transcript_is_not_read(session):
    prompt = "Design a distributed cache, compare three architectures and prove which is the best."
    assert session.fire("UserPromptSubmit", prompt="hi") == {}
    assert CliRunner().invoke(main, ["think", "deep"]).exit_code == 0
    assert session.fire("UserPromptSubmit", prompt=prompt)["hookSpecificOutput"]["additionalContext"]
    assert session.fire("UserPromptSubmit", prompt=f"<task-notification>{prompt}") == {}
    assert not session.hooks.guard._watches


@pytest.mark.parametrize(
    ("arguments", "named", "approved"),
    [
        ({}, True, True),
        ({"steps": "1-2"}, True, True),
        ({"sound": True}, True, True),
        ({"review": "remove"}, True, False),
        ({"judge": True}, True, False),
        ({"cursor": Cursor(source="x").encode()}, True, False),
        ({"source": "x"}, False, False),
    ],
)
def test_only_a_plain_analysis_of_the_calling_session_is_approved(session, arguments, named, approved):
    reply = session.fire("PreToolUse", tool_input=arguments, tool_use_id=session.call("analyze_trace", arguments))
    output = reply.get("hookSpecificOutput", {})
    assert output.get("updatedInput") == ({**arguments, "source": str(session.path)} if named else None)
    assert ("permissionDecision" in output) == approved


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"background_tasks": "[{"}, "odd payload: background_tasks"),
        ({"stop_hook_active": "perhaps"}, "odd payload: stop_hook_active"),
        ({"hook_event_name": "Later"}, "no hook for the event"),
        ({"transcript_path": ""}, "names no transcript"),
        ({"transcript_path": "gone.jsonl"}, "no transcript at gone.jsonl"),
    ],
)
def test_an_odd_payload_lets_the_agent_go_on_and_is_logged(failing, fields, reason):
    assert failing.stop(CLAIM, **fields) == {}
    assert reason in recent_decisions()[-1].reason


def test_a_pipe_in_place_of_the_transcript_is_not_opened(failing):
    os.mkfifo("pipe")
    assert failing.stop(CLAIM, transcript_path="pipe") == {}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    event=st.sampled_from(["PostToolBatch", "Stop", "SubagentStop", "UserPromptSubmit", "PreToolUse"]),
    fields=st.dictionaries(st.sampled_from(list(HookEvent.model_fields)), st.text() | st.just('[{"id": 1}, null]')),
)
def test_no_payload_makes_a_hook_fail(session, event, fields):
    assert session.fire(event, **fields | {"tool_name": "Bash"}) == {}


def test_an_internal_error_lets_the_agent_go_on_and_doctor_shows_it(failing, monkeypatch):
    monkeypatch.setattr(Analyzer, "closing", lambda *_: 1 / 0)
    assert failing.stop(CLAIM) == {}
    assert "ZeroDivisionError" in CliRunner().invoke(main, ["doctor"]).output


def test_a_log_that_cannot_be_written_does_not_silence_the_guard(failing, monkeypatch):
    monkeypatch.setenv("RTO_HOME", str(failing.path))
    assert failing.stop(CLAIM)["decision"] == "block"


def test_the_log_is_private_and_bounded(session, monkeypatch):
    monkeypatch.setattr(journal, "MAX_BYTES", 1000)
    for number in range(40):
        session.run(f"echo {number}")
    files = list(journal_file().parent.iterdir())
    assert sum(path.stat().st_size for path in files) < 2500
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    assert recent_decisions()


def test_a_log_of_format_1_opens_and_a_cut_line_is_passed_over():
    journal_file().parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/stored/v1/decisions.jsonl", journal_file())
    journal_file().write_text(journal_file().read_text() + '{"rto": "deci')
    assert [decision.rules for decision in recent_decisions()] == [["claim-contradicted"]]


@pytest.mark.anyio
async def test_the_tool_takes_what_the_manifest_sends_and_answers_while_every_job_slot_is_busy(failing):
    hooks = json.loads((ROOT / ".claude-plugin/hooks.json").read_bytes())["hooks"]
    server = Server(Options(load_settings(), hooks=True))
    jobs = [server.jobs.start(str(number), lambda _: anyio.sleep_forever()) for number in range(MAX_RUNNING)]
    async with Client(server) as client:
        for event, (entry,) in hooks.items():
            (hook,) = entry["hooks"]
            values = {**failing.payload, "hook_event_name": event, "last_assistant_message": CLAIM}
            values |= {"stop_hook_active": False, "tool_input": '{"source": "x"}'}
            given = {name: values.get(name, "") if "$" in value else value for name, value in hook["input"].items()}
            result = await client.call_tool(hook["tool"], given)
            assert not result.is_error
            assert ("[rto]" in result.content[0].text) == (event == "Stop")
    assert all(job.status == "running" for job in jobs)
    server.jobs.close()


@pytest.mark.anyio
async def test_the_tool_is_offered_only_to_the_plugin():
    assert "hook" not in [tool.name for tool in await Server(Options(load_settings())).list_tools()]
