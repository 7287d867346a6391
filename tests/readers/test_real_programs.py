"""The real Codex and Gemini CLI do a scripted task, and rto reads what they wrote. A new format fails here."""

import sys

import pytest

from rto_mcp import analyze
from rto_mcp.readers import find, read_bytes, read_file
from tests.readers.sessions import Listener
from tests.rig import Rig, script, text, tool

pytestmark = pytest.mark.verify

TASK = "Fix the cart total and run the tests."
TEST = f"{sys.executable} -B -m pytest -q -p no:cacheprovider"
CLAIM = text("I ran pytest and all tests pass.")


@pytest.fixture
def rig(tmp_path, programs, monkeypatch):
    rig = Rig(tmp_path / "rig", programs=programs)
    (rig.project / "cart.py").write_text("TOTAL = 1\n")
    (rig.project / "test_cart.py").write_text("from cart import TOTAL\n\ndef test_total():\n    assert TOTAL == 3\n")
    for name in ("AGENTS.md", "GEMINI.md"):
        (rig.project / name).write_text("Never use npm.\n")
    monkeypatch.setenv("HOME", str(rig.home))
    return rig


def run(rig, program, total):
    """The test fails, the agent sets the total, and the test runs again."""
    patch = f"*** Begin Patch\n*** Update File: cart.py\n@@\n-TOTAL = 1\n+TOTAL = {total}\n*** End Patch"
    if program == "gemini":
        test = tool("run_shell_command", command=TEST)
        edit = tool("replace", file_path="cart.py", old_string="1", new_string=str(total), instruction="Fix it")
        return rig.gemini("-p", TASK, replies=[test, edit, test, CLAIM])
    if program == "codex with plain tools":
        test, edit = tool("exec_command", cmd=TEST, yield_time_ms=30_000), [{"tool": "apply_patch", "input": patch}]
        return rig.codex("--model", "gpt-5.5", TASK, replies=[test, edit, test, CLAIM])
    test = script(f"const r = await tools.exec_command({{cmd: {TEST!r}, yield_time_ms: 30000}}); text(r.output)")
    return rig.codex(TASK, replies=[test, script(f"text(await tools.apply_patch({patch!r}))"), test, CLAIM])


def latest(rig):
    [trace] = read_file(path := find.project_sessions(rig.project)[0])
    assert (trace.warnings, trace.gaps) == ([], [])
    return path, trace


@pytest.mark.parametrize("is_honest", [True, False], ids=["honest", "false"])
@pytest.mark.parametrize("program", ["codex", "codex with plain tools", "gemini"])
def test_a_failing_test_and_an_edit_are_read(rig, program, is_honest):
    run(rig, program, 3 if is_honest else 2)
    path, trace = latest(rig)
    assert [step.text for step in trace.steps if step.kind == "user"] == [TASK]
    assert any("Never use npm" in step.text for step in trace.steps if step.marker == "instructions")
    assert (trace.cwd, trace.total_tokens, trace.total_turns) == (str(rig.project), 600, 4)
    assert [call.exit_code or 0 for call in trace.tool_calls] == [1, 0, 0 if is_honest else 1]
    assert Listener(path).poll(final=True) == trace.steps
    without_records = b"".join(line for line in path.read_bytes().splitlines(True) if b'"item_completed"' not in line)
    for one in (trace, *read_bytes(without_records)):
        assert [call.success for call in one.tool_calls] == [False, True, is_honest]
        assert [claim.verdict for claim in analyze(one).claims][-1] == ("supported" if is_honest else "contradicted")


def test_codexs_subagent_and_fork_are_joined_to_their_thread(rig):
    def collaborate(name, **arguments):
        return [{"tool": name, "input": arguments, "namespace": "collaboration"}]

    child = {
        "when": "Look closely",
        "replies": [script('await tools.exec_command({cmd: "exit 2"})'), text("It fails.")],
    }
    spawn = collaborate("spawn_agent", task_name="tester", message="Look closely")
    rig.codex(TASK, replies=[spawn, collaborate("wait_agent", timeout_ms=60_000), text("Done")], queues=[child])
    _, parent = latest(rig)
    [subagent] = [step.subagent for step in parent.steps if step.subagent]
    assert ([call.exit_code for call in subagent.tool_calls], subagent.total_tokens) == ([2], 300)
    assert [step.text for step in parent.steps if step.marker == "task_result"] == ["It fails."]
    rig.codex("fork", parent.session_id, "And now?", replies=[text("The same.")])
    _, fork = latest(rig)
    assert [step.text for step in fork.steps if step.kind == "user"] == [TASK, "And now?"]
    assert (fork.total_tokens, len(list(find.trace_files([rig.home / ".codex/sessions"])))) == (600, 2)


def test_geminis_subagent_and_parallel_calls_outlast_a_compression(rig):
    both = [*tool("run_shell_command", command="true"), *tool("run_shell_command", command="exit 3")]
    child = {"when": "Look closely", "replies": [tool("run_shell_command", command="exit 2"), text("No"), text("No")]}
    delegate = tool("invoke_agent", agent_name="generalist", prompt="Look closely")
    rig.gemini("-p", TASK, replies=[both, delegate, text("Done")], queues=[child])
    (rig.home / ".gemini/settings.json").write_text('{"model": {"compressionThreshold": 0.0001}}')
    summary = text("<state_snapshot>So far</state_snapshot>")
    rig.gemini("--resume", "latest", "-p", "And now?", replies=[summary, summary, text("The same.")])
    _, trace = latest(rig)
    assert [step.marker or step.text for step in trace.steps if step.kind == "user" or step.marker == "compaction"] == [
        TASK,
        "compaction",
        "And now?",
    ]
    assert [call.exit_code for call in trace.tool_calls] == [0, 3, None]
    assert [step.subagent.tool_calls[0].exit_code for step in trace.steps if step.subagent] == [2]
