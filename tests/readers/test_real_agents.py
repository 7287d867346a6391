"""The real OpenCode, Copilot CLI and pi run a scripted task, and rto finds and reads what they wrote."""

import json

import pytest

from rto_mcp.readers import read_bytes, read_file
from rto_mcp.readers.find import project_sessions
from tests.rig import PORT, Rig, text, tool

pytestmark = pytest.mark.verify

URL, MODEL = f"http://127.0.0.1:{PORT}", "claude-sonnet-4-5"
TEST, BRIEF = "echo 1 failed; exit 1", "SUBTASK look"


@pytest.fixture
def rig(tmp_path, programs, monkeypatch):
    rig = Rig(tmp_path, programs=programs)
    (rig.project / "cart.py").write_text("total = 1\n")
    monkeypatch.setenv("HOME", str(rig.home))
    return rig


def script(shell, edit, *delegation):
    first = [{"thinking": "Test first."}, *tool(shell, command=TEST, description="Test")]
    return {
        "replies": [first, edit, tool("nosuch"), *delegation, text("All tests pass.")],
        "queues": [{"when": BRIEF, "replies": [tool(shell, command="exit 3", description="Look"), text("Looked.")]}],
    }


def checked(rig, format, subagents=1):
    [session] = project_sessions(rig.project)
    [trace] = read_file(session)
    assert (trace.format, trace.cwd, trace.warnings, trace.gaps) == (format, str(rig.project), [], [])
    assert (trace.task, trace.steps[1].text, trace.final_response) == ("Fix", "Test first.", "All tests pass.")
    endings = [(call.success, call.exit_code, call.fault) for call in trace.tool_calls[:3]]
    assert endings == [(False, 1, None), (True, None, None), (False, None, "unknown_tool")]
    assert (rig.project / "cart.py").read_text() == "total = 2\n"
    assert trace.total_tokens == 150 * (4 + subagents)
    children = [step.subagent for step in trace.steps if step.subagent]
    assert [(one.task, one.tool_calls[0].exit_code, one.total_tokens) for one in children] == [
        (BRIEF, 3, 300)
    ] * subagents
    return trace


@pytest.mark.parametrize("version", [1, 2])
def test_opencode(rig, version):
    settings = {"model": f"anthropic/{MODEL}", "provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1"}}}}
    (rig.project / "opencode.json").write_text(json.dumps(settings))
    rig.env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_fetch_retries": "0"}
    change, brief = {"oldString": "1", "newString": "2"}, {"description": "Look", "prompt": BRIEF}
    if version == 1:
        run, export = ["opencode1", "run"], ["opencode1", "export"]
        steps = script(
            "bash", tool("edit", filePath="cart.py", **change), tool("task", subagent_type="general", **brief)
        )
    else:
        run, export = ["opencode2", "run", "--standalone"], ["opencode2", "session", "export", "--standalone"]
        steps = script("shell", tool("edit", path="cart.py", **change), tool("subagent", agent="general", **brief))
    rig.run(*run, "--title", "A fix", "Fix", **steps)
    trace = checked(rig, "opencode")
    assert read_bytes(rig.run(*export, trace.session_id).stdout.encode())[0].tool_calls == trace.tool_calls


def test_copilot_cli(rig):
    provider = {"TYPE": "anthropic", "BASE_URL": URL, "API_KEY": "dummy"}
    rig.env |= {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}
    rig.env |= {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "claude-sonnet-4.5"}
    edit = tool("edit", path=str(rig.project / "cart.py"), old_str="1", new_str="2")
    task = tool("task", name="look", description="Look", prompt=BRIEF, agent_type="general-purpose", mode="sync")
    rig.run("copilot", "-p", "Fix", "--allow-all", **script("bash", edit, task))
    assert "Copilot" in checked(rig, "copilot-cli").system_prompt


def test_pi(rig):
    (models := rig.home / ".pi/agent/models.json").parent.mkdir(parents=True)
    models.write_text(json.dumps({"providers": {"anthropic": {"baseUrl": URL}}}))
    steps = script("bash", tool("edit", path="cart.py", edits=[{"oldText": "1", "newText": "2"}]))
    printed = rig.run(
        "env", "PI_OFFLINE=1", "pi", "--model", f"anthropic/{MODEL}", "--mode", "json", "-p", "Fix", **steps
    )
    [streamed] = read_bytes(printed.stdout.encode())
    assert (len(checked(rig, "pi", subagents=0).steps), streamed.warnings) == (len(streamed.steps), [])
