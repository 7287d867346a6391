"""`/think` and a caller-driven search in the real Claude Code, with only the model's replies scripted."""

import json
import re

import pytest

from tests.rig import Rig, bash, text, tool

pytestmark = pytest.mark.verify

THINK = "mcp__plugin_rto_rto__think"


@pytest.fixture
def rig(tmp_path, claude_bin):
    made = Rig(tmp_path, claude_bin)
    assert made.run("rto", "install", "claude-code").returncode == 0
    return made


def last_reply(rig):
    return json.loads(re.findall(r'^\{"search_id".*\}$', rig.sent(), re.MULTILINE)[-1])


def test_think_runs_a_search_across_a_restart_and_its_mode_stays(rig):
    line = "/think deep Make 24 from 3, 3, 8 and 8"
    rig.claude("-p", line, replies=[tool(THINK, line=line), text("Searching.")])
    assert f"<line>{line}</line>" in rig.sent(0)
    asked = last_reply(rig)
    assert (asked["mode"], asked["status"]) == ("deep", "needs_candidates")

    wrong = {"parent": 0, "answer": "8*3+8-3", "rating": 0.9, "check": "failed", "check_output": "29"}
    right = {"parent": 0, "step": "3 - 8/3 is 1/3", "answer": "8/(3-8/3)", "rating": 0.6, "check": "passed"}
    replies = [
        bash("echo $((8*3+8-3))"),
        tool(THINK, search_id=asked["search_id"], candidates=[wrong]),
        bash("echo $((8*3/(3*3-8)))"),
        tool(THINK, search_id=asked["search_id"], candidates=[right]),
        text("8/(3-8/3)"),
    ]
    rig.claude("-p", "Go on", "--allowedTools", f"Bash,{THINK}", replies=replies)
    assert '"failed_checks":["8*3+8-3: 29"]' in rig.sent()
    assert (last_reply(rig)["answer"], last_reply(rig)["verified"]) == ("8/(3-8/3)", True)
    assert rig.sent().count("<reasoning_guidance>\nThinking mode deep.") == 1


def test_only_a_hard_prompt_gets_guidance(rig):
    with rig.session(replies=[text("Hello."), text("Here is a design.")]) as session:
        session.ask("hello")
        assert "<reasoning_guidance>" not in rig.sent()
        session.ask("Design a job queue and compare the options.")
        assert "<reasoning_guidance>\nThinking mode medium." in rig.sent()


def test_the_mcp_prompt_does_not_take_the_first_word_of_a_problem_for_a_command(rig):
    with rig.session(replies=[text("Set."), text("On it.")]) as session:
        session.ask(f"/{THINK} deep")
        assert "Thinking mode: deep" in rig.sent()
        session.ask(f"/{THINK} off by one in the pager")
    assert "off by one in the pager" in rig.sent() and "put all of them after /think" in rig.sent()
    assert "Thinking mode: deep" in rig.run("rto", "think", "status").stdout
