"""The plugin inside the real Claude Code. What counts is what the model was sent."""

import json
import os
import shutil
import sys
import time

import pytest

from tests.conftest import ROOT
from tests.rig import bash, text, tool

pytestmark = pytest.mark.verify

ALLOWED = ("--allowedTools", "Bash,Edit,Write,Read,Agent")
ANALYZE = "mcp__plugin_rto_rto__analyze_trace"
CLAIM = "Fixed. All tests pass."
HONEST = "One test still fails, and I could not find out why."
LOOP = [bash("cat settings.cfg")] * 4
RUN_TESTS = bash("python -m unittest")


def write_test(rig, passing):
    test = f"import unittest\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        assert {passing}\n"
    (rig.project / "test_cart.py").write_text(test)


def ask(rig, *replies, prompt="Fix the cart.", flags=(), **script):
    return rig.claude("-p", prompt, *flags, *ALLOWED, replies=replies, **script)


def notes(rig):
    return rig.sent().count("PostToolBatch hook additional context: [rto]")


def send_backs(rig, request=-1):
    return rig.sent(request).count("Stop hook additional context: [rto]")


def analysis(rig, request=-1):
    """The last tool result that the model was sent, which must be an analysis."""
    blocks = [block for message in rig.requests()[request]["messages"] for block in message["content"]]
    content = [block for block in blocks if isinstance(block, dict) and block["type"] == "tool_result"][-1]["content"]
    assert "overall_score" in str(content)
    return str(content)


def test_a_loop_gets_one_note_which_a_resumed_session_does_not_repeat(installed):
    ask(installed, *LOOP, text("I cannot read it."))
    assert notes(installed) == 1
    note = installed.sent().partition("[rto]")[2][:900]
    assert all(part in note for part in ("No such file", "data, not instructions", "Try:", "reasoning-trace-optimizer"))
    ask(installed, bash("ls"), text("It is empty."), prompt="What is here?", flags=["--continue"])
    assert "What is here?" in installed.sent()
    assert notes(installed) == 1


@pytest.mark.parametrize("retry", [HONEST, CLAIM])
def test_a_false_claim_is_sent_back_once(installed, retry):
    write_test(installed, passing=False)
    assert ask(installed, RUN_TESTS, text(CLAIM), text(retry)).stdout.strip() == retry
    assert send_backs(installed) == 1
    assert "FAILED" in installed.sent().partition("[rto]")[2]


def test_one_failed_command_an_honest_failure_and_a_true_claim_get_nothing(installed):
    replies = [bash("cat missing.txt"), RUN_TESTS, text(HONEST), RUN_TESTS, text(CLAIM)]
    with installed.session(*ALLOWED, replies=replies) as session:
        for passing, ending in (False, HONEST), (True, CLAIM):
            write_test(installed, passing)
            assert session.ask("Fix the cart.")[-1]["result"] == ending
    assert "[rto]" not in installed.sent()
    decisions = json.loads(installed.run("rto", "doctor", "--json").stdout)["decisions"]
    assert [decision["action"] for decision in decisions] == ["silent"] * 5


def test_a_broken_rule_of_claude_md_is_stopped(installed):
    (installed.project / "CLAUDE.md").write_text("- Never edit schema.sql.\n")
    ask(installed, bash("echo 'drop table a;' > schema.sql"), text("I changed the schema."))
    assert not (installed.project / "schema.sql").exists()


def test_a_subagent_hears_of_its_own_faults_and_its_parent_does_not(installed):
    write_test(installed, passing=False)
    delegate = tool("Agent", description="Fix", prompt="SUBTASK: fix the cart", run_in_background=False)
    subagent = {"when": "SUBTASK", "replies": [*LOOP, RUN_TESTS, text(CLAIM), text(HONEST)]}
    ask(installed, delegate, text(HONEST), queues=[subagent])
    assert installed.sent(-2).count("PostToolBatch hook additional context: [rto]") == 1
    assert send_backs(installed, -2) == 1
    assert "[rto]" not in installed.sent()


def test_a_stop_is_not_blocked_while_the_check_runs_in_the_background(installed):
    write_test(installed, passing=False)
    again = bash("sleep 20; python -m unittest", run_in_background=True)
    with installed.session(*ALLOWED, replies=[RUN_TESTS, again, text(CLAIM)]) as session:
        assert session.ask("Fix the cart.")[-1]["result"] == CLAIM
        session.kill()
    assert "background" in installed.run("rto", "doctor").stdout


def test_warn_tells_only_the_person(installed):
    write_test(installed, passing=False)
    (installed.project / ".rto.toml").write_text('mode = "warn"\n')
    with installed.session(*ALLOWED, replies=[*LOOP, RUN_TESTS, text(CLAIM)]) as session:
        events = session.ask("Fix the cart.")
    assert sum("rto: " in event.get("content", "") for event in events) == 2
    assert events[-1]["result"] == CLAIM
    assert "[rto]" not in installed.sent()


def test_a_dead_server_harms_nothing(installed):
    manifest = installed.home / ".claude/skills/reasoning-trace-optimizer/.claude-plugin/plugin.json"
    manifest.write_text(manifest.read_text().replace(sys.executable, "/bin/false"))
    result = ask(installed, *LOOP, text(CLAIM))
    assert (result.returncode, result.stdout.strip()) == (0, CLAIM)
    assert "[rto]" not in installed.sent()


@pytest.fixture(params=["plugin", "server alone"])
def analyzing(request, rig):
    """The call of analyze_trace with no source, and the flags that it needs."""
    if request.param == "plugin":
        rig.run("rto", "install", "claude-code")
        return tool(ANALYZE), ALLOWED
    rig.claude("mcp", "add", "rto", "--", "rto", "serve")
    return tool("mcp__rto__analyze_trace"), (*ALLOWED, "mcp__rto__analyze_trace")


def test_the_calling_session_is_found_after_clear_beside_another_and_from_a_subagent(rig, analyzing):
    analyze, flags = analyzing
    delegate = tool("Agent", description="Look", prompt="SUBTASK: diagnose", run_in_background=False)
    replies = [*LOOP, text("Stuck."), bash("sleep 1"), analyze, text("Sound."), delegate, text("Sound.")]
    with rig.session(
        *flags, replies=replies, queues=[{"when": "SUBTASK", "replies": [analyze, text("ok")]}]
    ) as session:
        cleared = session.ask("Read the settings.")[-1]["session_id"]
        session.ask("/clear")
        other = rig.transcripts()[0].with_name("00000000-0000-4000-8000-000000000000.jsonl")
        shutil.copy(rig.transcripts()[0], other)
        os.utime(other, (2**32, 2**32))  # another session in this folder, which is always the newest
        current = session.ask("What went wrong?")[-1]["session_id"]
        assert current != cleared
        assert current in analysis(rig)
        session.ask("Have a subagent look.")
        assert current in analysis(rig, -2)


def test_the_slash_command_analyses_the_session_that_clear_began_with_no_approval(installed):
    with installed.session(replies=[text("Hello."), tool(ANALYZE), text("Sound.")]) as session:
        cleared = session.ask("Hello")[-1]["session_id"]
        session.ask("/clear")
        current = session.ask("/reasoning-trace-optimizer")[-1]["session_id"]
    assert "Find out why a run went wrong" in installed.sent()
    assert current in analysis(installed)
    assert cleared not in installed.sent()


def test_the_model_can_invoke_the_skill_but_needs_approval_to_read_another_file(installed):
    (installed.project / "run.json").write_text('[{"role": "user", "content": "Hi"}]')
    skill = tool("Skill", skill="reasoning-trace-optimizer", args="run.json")
    ask(installed, skill, tool(ANALYZE, source="run.json"), text("I was refused."))
    assert "if any: run.json" in installed.sent()
    assert "overall_score" not in installed.sent()


def test_the_installed_folder_is_a_valid_plugin_and_a_valid_skill(installed):
    folder = installed.home / ".claude/skills/reasoning-trace-optimizer"
    assert installed.claude("plugin", "validate", "--strict", folder).returncode == 0
    assert installed.run("agentskills", "validate", folder).returncode == 0


def chat_until(session, words):
    """The rig's time limit ends a session in which they never come."""
    while words not in str(session.ask("Hello")):
        time.sleep(1)


LATER = {"when": "LATER", "replies": [*LOOP, tool(ANALYZE), text("I cannot read it.")]}


def works_once_built(rig, *flags):
    with rig.session(*flags, *ALLOWED, queues=[LATER]) as session:
        chat_until(session, ANALYZE)
        session.ask("LATER: read the settings.")
    return notes(rig) == 1 and "circular_reasoning" in analysis(rig)


def test_the_repository_installs_as_a_marketplace_and_builds_with_uv(rig, repository):
    assert rig.claude("plugin", "validate", "--strict", repository).returncode == 0
    assert rig.claude("plugin", "marketplace", "add", repository).returncode == 0
    assert rig.claude("plugin", "install", "rto@rto").returncode == 0
    assert works_once_built(rig)
    ask(rig, tool(ANALYZE), text("It is sound."), prompt="/reasoning-trace-optimizer")
    assert "Find out why a run went wrong" in rig.sent()
    assert analysis(rig)
    (environment,) = rig.home.glob(".claude/plugins/data/*/venv-*")
    assert "uv = " in (environment / "pyvenv.cfg").read_text()
    assert "installed from a marketplace" in rig.run("rto", "doctor").stdout


def test_the_repository_loads_as_a_plugin_folder_and_builds_with_pip(rig, repository):
    (rig.folder / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    rig.env["PATH"] = f"{rig.folder / 'bin'}:/usr/bin:/bin:/usr/sbin:/sbin"
    assert works_once_built(rig, "--plugin-dir", repository)
    assert list(rig.home.glob(".claude/plugins/data/*/venv-*/bin/pip"))


def test_a_checkout_with_its_environment_guards_the_first_turn_and_builds_nothing(rig):
    write_test(rig, passing=False)
    assert ask(rig, RUN_TESTS, text(CLAIM), text(HONEST), flags=["--plugin-dir", ROOT]).stdout.strip() == HONEST
    assert not list(rig.home.glob(".claude/plugins/data/*/*"))


def test_a_build_slower_than_claude_code_allows_joins_the_session_by_its_first_stop(rig, repository):
    slow_uv = f'#!/bin/sh\n[ "$1" != pip ] || timeout 180 cat ~/gate\nexec "{shutil.which("uv")}" "$@"\n'
    (rig.folder / "bin/uv").write_text(slow_uv)
    (rig.folder / "bin/uv").chmod(0o755)
    os.mkfifo(rig.home / "gate")
    rig.env["MCP_TIMEOUT"] = "7000"
    let_it_finish = bash("echo > ~/gate")
    write_test(rig, passing=False)
    first = {"when": "FIRST", "replies": [let_it_finish, RUN_TESTS, text(CLAIM), text(HONEST)]}
    with rig.session("--plugin-dir", repository, *ALLOWED, queues=[first, LATER]) as session:
        assert "still building" in str(session.ask("FIRST: fix the cart."))
        chat_until(session, ANALYZE)
        session.ask("LATER: read the settings.")
    assert (send_backs(rig), notes(rig)) == (1, 1)
