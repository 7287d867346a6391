"""Claude Code as a model and as the agent under test. The `verify` tests run the real program in the rig."""

import json
import sys
from pathlib import Path

import pytest

from rto_mcp import llm
from rto_mcp.core.errors import InputError, ModelError
from rto_mcp.core.settings import load_settings
from rto_mcp.llm.base import Request
from tests import build, replaying
from tests.rig import Rig, bash, text, tool

HELLO = Request(messages=["Hello"])
CLI = ("--provider", "claude-cli")


@pytest.fixture
def fake_claude(tmp_path, monkeypatch):
    def install(code):
        (tmp_path / "claude").write_text(f"#!{sys.executable}\nimport json, os, sys, time\n{code}", encoding="utf-8")
        (tmp_path / "claude").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    return install


@pytest.fixture
def rig(tmp_path, claude_bin):
    return Rig(tmp_path, claude_bin)


@pytest.mark.anyio
async def test_a_nested_claude_is_marked_loads_no_hooks_saves_no_session_and_gets_no_other_key(
    fake_claude, monkeypatch
):
    monkeypatch.setenv("XAI_API_KEY", "x")
    fake_claude('print(json.dumps({"type": "result", "result": json.dumps([sys.argv, dict(os.environ), input()])}))')
    arguments, env, prompt = json.loads((await llm.connect(load_settings("claude-cli")).complete(HELLO)).text)
    assert {"--safe-mode", "--no-session-persistence"} <= set(arguments)
    assert (env["RTO_NESTED"], "XAI_API_KEY" in env, prompt) == ("1", False, "Hello")


@pytest.mark.anyio
async def test_a_missing_failing_or_silent_program_is_explained(fake_claude, monkeypatch):
    model = llm.connect(load_settings("claude-cli"))
    with pytest.raises(InputError, match="not on PATH"):
        await model.complete(HELLO)
    fake_claude('sys.exit("Not logged in")')
    with pytest.raises(ModelError, match="Not logged in"):
        await model.complete(HELLO)
    fake_claude("time.sleep(600)")
    monkeypatch.setenv("RTO_TIMEOUT", "0.05")
    with pytest.raises(ModelError, match="RTO_TIMEOUT"):
        await llm.connect(load_settings("claude-cli")).complete(HELLO)


def captured(rig, *arguments, replies, status=0):
    ran = rig.run("rto", "capture", "--json", *arguments, replies=replies)
    assert ran.returncode == status, ran.stderr
    return json.loads(ran.stdout)


@pytest.mark.verify
def test_it_thinks_and_uses_our_tools_with_no_hook_instructions_or_saved_session(rig):
    hook = [{"hooks": [{"type": "command", "command": f"touch {rig.folder}/hooked"}]}]
    (rig.home / ".claude").mkdir()
    (rig.home / ".claude/settings.json").write_text(json.dumps({"hooks": {"Stop": hook}}), encoding="utf-8")
    (rig.home / ".claude/CLAUDE.md").write_text("PRIVATE NOTE", encoding="utf-8")
    (rig.project / "tools.json").write_text('[{"name": "weather", "result": "4 C, sleet"}]', encoding="utf-8")
    look = tool("StructuredOutput", text="", tool_calls=[{"name": "weather", "input": {"city": "Oslo"}}])
    replies = [[{"thinking": "Look it up."}, *look], tool("StructuredOutput", text="Sleet.", tool_calls=[])]
    trace = captured(rig, *CLI, "Weather?", "-s", "Be brief.", "--tools", "tools.json", replies=replies)
    assert [step["text"] for step in trace["steps"]] == ["Weather?", "Look it up.", "", "Sleet."]
    assert (trace["success"], trace["model"], trace["total_tokens"]) == (True, "claude-sonnet-5-6", 300)
    assert "4 C, sleet" in rig.sent()
    assert "Be brief." in json.dumps(rig.requests()[0]["system"])
    assert "PRIVATE NOTE" not in json.dumps(rig.requests())
    assert ((rig.folder / "hooked").exists(), rig.transcripts()) == (False, [])


@pytest.mark.verify
def test_it_replays_a_recorded_moment_under_each_prompt(rig):
    (rig.project / ".rto.toml").write_text('[[checks]]\nnever_run = "touch *"', encoding="utf-8")
    source = Path(replaying.save("a", build.user("Mark it."), build.run("touch made"))).resolve()
    replies = [
        tool("StructuredOutput", text="", tool_calls=[{"name": "Bash", "input": {"command": command}}])
        for command in ("touch again", "mkdir made")
    ]
    options = ("--replay", "--from", str(source), "--add", "Touch nothing.", "-j", "1", "--json")
    result = json.loads(rig.run("rto", *CLI, "optimize", *options, replies=replies).stdout)
    assert result["proof"]["replayed"]["repeated"] == [1, 0]
    assert ["Touch nothing." in json.dumps(each["system"]) for each in rig.requests()] == [False, True]
    assert not {"again", "made"} & {path.name for path in rig.project.iterdir()}


@pytest.mark.verify
def test_it_answers_a_task_and_judges_the_run(rig):
    finding = {"type": "hallucination", "severity": "high", "description": "A guess.", "suggestion": "Look."}
    finding |= {"evidence": [{"step": 1, "quote": "warm and sunny"}], "confidence": 0.9}
    replies = [
        text("It is warm and sunny."),
        tool("StructuredOutput", reasoning="No call.", sound=False, findings=[finding], dismiss=[], critical_step=1),
    ]
    ran = rig.run("rto", *CLI, "analyze", "--json", "--task", "Weather in Oslo?", replies=replies)
    assert [pattern["evidence"] for pattern in json.loads(ran.stdout)["patterns"]] == [["warm and sunny"]]


@pytest.mark.verify
@pytest.mark.parametrize("mode", [CLI, ("--claude-code", ".")], ids=["model", "agent"])
@pytest.mark.parametrize(
    ("reply", "status", "marker"),
    [
        ({"content": text("No."), "stop_reason": "refusal"}, 0, "refusal"),
        ({"content": text("Half"), "stop_reason": "max_tokens"}, 0, "cut_off"),
        ({"status": 400, "type": "invalid_request_error", "message": "no credit"}, 3, "api_error"),
    ],
)
def test_a_refusal_a_cut_off_and_an_outage_are_told_apart(rig, mode, reply, status, marker):
    trace = captured(rig, *mode, "Go", replies=[reply] * 12, status=status)
    assert (trace["success"], trace["steps"][-1]["marker"]) == (False, marker)


@pytest.mark.verify
def test_as_the_agent_it_works_in_the_named_folder_with_only_the_named_tools(rig):
    (rig.project / "work").mkdir()
    replies = [bash("touch made"), bash("mkdir other"), tool("Write", file_path="x", content=""), text("Made it.")]
    arguments = ("--claude-code", "work", "--allow", "Bash(touch *)", "-s", "Be brief.", "Make a file")
    trace = captured(rig, *arguments, replies=replies)
    assert [path.name for path in (rig.project / "work").iterdir()] == ["made"]
    assert [step["call"]["success"] for step in trace["steps"] if step["call"]] == [True, False, False]
    assert (trace["success"], trace["final_response"], trace["steps"][0]["text"]) == (True, "Made it.", "Make a file")
    assert "Be brief." in json.dumps(rig.requests()[0]["system"])


@pytest.mark.verify
def test_as_the_agent_it_can_work_on_a_copy_and_run_out_of_turns(rig):
    (rig.project / "work").mkdir()
    agents = {"agents": {"coder": {"folder": "work", "tools": ["Bash"], "fresh_copy": True}}}
    (rig.project / "tools.json").write_text(json.dumps(agents), encoding="utf-8")
    trace = captured(rig, "--tools", "tools.json", "--max-turns", "1", "Go", replies=[bash("touch made")] * 3)
    assert (trace["success"], "max_turns" in trace["error"]) == (False, True)
    assert trace["steps"][1]["call"]["success"]
    assert not list((rig.project / "work").iterdir())
