import json
import sys
from pathlib import Path

import anyio
import pytest

from rto_mcp import LoopConfig
from rto_mcp.api.optimize import Study
from rto_mcp.api.optimize.agent import Subject
from rto_mcp.capture.toolsfile import ToolsFile
from rto_mcp.core.errors import InputError, ModelError
from rto_mcp.core.settings import Settings
from rto_mcp.core.trace import Trace, Usage
from rto_mcp.llm.scripted import ScriptedModel, call
from rto_mcp.optimize.suite_file import given_suite
from tests import runs
from tests.optimizing import GOOD, WEAK, add, agent_calls, loop, model, sums


def test_a_prompt_against_itself_is_run_twice_and_no_different():
    speaker = model()
    result = loop(speaker).compare(GOOD, GOOD, sums())
    assert (result.verdict, result.difference, len(agent_calls(speaker))) == ("inconclusive", 0, 24)


def test_the_tasks_that_got_worse_are_listed():
    odd = sums()[3]["task"]
    speaker = model(agent=lambda prompt, task: add({WEAK: GOOD, GOOD: WEAK}[prompt] if task == odd else prompt, task))
    result = loop(speaker).compare(WEAK, GOOD, sums())
    assert (result.verdict, result.wins, [each.task for each in result.worse_tasks]) == ("improved", 11, [odd])


@pytest.mark.parametrize(("suite", "repeats"), [(sums(3) * 10, None), (sums(3), 10)])
def test_repeats_are_not_more_tasks(suite, repeats):
    result = loop(model(), repeats=repeats).compare(WEAK, GOOD, suite)
    assert (result.verdict, result.pairs, result.difference, result.cost.calls) == ("inconclusive", 3, 1, 60)


def test_an_outage_under_one_prompt_is_no_win_for_the_other():
    speaker = model(agent=lambda prompt, task: ModelError("HTTP 500") if prompt == WEAK else add(prompt, task))
    result = loop(speaker).compare(WEAK, GOOD, sums())
    assert (result.verdict, result.status, result.pairs) == ("inconclusive", "outage", 0)


def test_one_task_that_always_fails_is_left_out_and_said_so():
    speaker = model(agent=lambda prompt, task: ModelError("too long") if "1000" in task else add(prompt, task))
    result = loop(speaker).compare(WEAK, GOOD, sums())
    assert (result.verdict, result.pairs) == ("improved", 11)
    assert "2 runs failed" in result.warnings[0]


def test_runs_go_on_together():
    together = []

    async def agent(prompt, task):
        together.append(task)
        with anyio.fail_after(30):
            while len(together) < 4:
                await anyio.sleep(0)
        return add(prompt, task)

    assert loop(None, agent).compare(WEAK, GOOD, sums()).verdict == "improved"


@pytest.mark.parametrize(("cap", "calls"), [({"max_total_tokens": 3500}, 3), ({"max_calls": 5}, 5)])
def test_caps_hold_for_the_users_own_agent(cap, calls):
    agent = lambda prompt, task: Trace(final_response="3", usage=Usage(input_tokens=1000))  # noqa: E731
    result = loop(None, agent, **cap).compare(WEAK, GOOD, sums())
    assert (result.status, result.cost.calls, result.cost.tokens) == ("budget", calls, calls * 1000)


@pytest.mark.verify
def test_a_toolsets_server_is_started_in_the_copy_of_the_folder():
    Path("work").mkdir()
    Path("server.py").write_text(
        "from mcp.server.mcpserver import MCPServer\nserver = MCPServer('s')\n"
        "@server.tool()\ndef make() -> None:\n    open('made', 'w').close()\nserver.run()"
    )
    tools = ToolsFile(servers={"s": {"command": sys.executable, "args": ["server.py"]}}, folder=Path.cwd())
    subject = Subject(Settings(), tools, model=ScriptedModel([call("make"), "Made.", "No."]))
    tasks = given_suite([{"task": "Make it.", "folder": "work", "expect": {"command": "test -e made"}}])
    result = anyio.run(Study(WEAK, tasks, subject, LoopConfig(repeats=1, concurrency=1), rival=GOOD).compare)
    assert (result.before, result.after, list(Path("work").iterdir())) == (100, 0, [])


def test_a_rubric_is_judged_and_the_result_says_so():
    def judge(request):
        return json.dumps({"passed": "thousand" not in request.messages[0]})

    suite = [{"task": each["task"], "expect": {"rubric": "It gives an exact number."}} for each in sums(6)]
    result = loop(model(judge=judge)).compare(WEAK, GOOD, suite)
    assert (result.verdict, result.judged) == ("improved", True)
    with pytest.raises(InputError, match="no model is set"):
        loop(None, add).compare(WEAK, GOOD, suite)


@pytest.mark.parametrize("form", [lambda run: run, json.dumps, lambda run: runs.write("run.json", run)])
def test_an_agent_may_return_a_trace_in_any_form(form):
    def agent(prompt, task):
        return form(runs.messages("41 passed in 1s") if prompt == GOOD else runs.messages())

    result = loop(None, agent, repeats=5, concurrency=1).compare(WEAK, GOOD, "Get the tests passing.")
    assert (result.verdict, result.after, result.judged) == ("improved", 100, False)
    assert "rules alone" in result.warnings[0]


def test_each_run_of_a_command_gets_a_fresh_copy_of_the_folder():
    Path("work").mkdir()
    Path("work/log").write_text("")
    Path("agent.sh").write_text("grep -q careful && echo done >> log; echo Finished.")
    task = {"task": "Log it.", "folder": "work", "expect": {"command": ["sh", "-c", 'test "$(cat log)" = done']}}
    result = loop(None, "sh agent.sh", repeats=5).compare(WEAK, GOOD, task)
    assert (result.before, result.after, Path("work/log").read_text()) == (0, 100, "")


def test_a_command_that_fails_is_an_outage_and_a_broken_check_is_an_error():
    result = loop(None, ["sh", "-c", "echo no key >&2; exit 4"]).compare(WEAK, GOOD, sums())
    assert (result.status, "status 4: no key" in result.warnings[0]) == ("outage", True)
    with pytest.raises(InputError, match="cannot run"):
        loop(None, f"{sys.executable}-missing").compare(WEAK, GOOD, sums())
    with pytest.raises(InputError, match="must return True"):
        loop(None, add).compare(WEAK, GOOD, {"task": "Add", "expect": lambda run: 85})
