import sys
import threading

import anyio
import pytest

from rto_mcp.capture.loop import run_agent
from rto_mcp.capture.tools import FunctionTools
from rto_mcp.core.errors import BudgetError, InputError, ModelError
from rto_mcp.core.trace import Trace
from rto_mcp.llm.base import Block, Reply
from rto_mcp.llm.scripted import ScriptedModel, call, thinking

pytestmark = pytest.mark.anyio

TOOLS = [{"name": "a"}, {"type": "function", "function": {"name": "b", "parameters": {"type": "object"}}}]


async def run(replies, executor=None, **options):
    return await run_agent(ScriptedModel(replies), "Go", "", FunctionTools(TOOLS, executor), **options)


def stopped(stop, text="Half", *more):
    return Reply(blocks=[Block(kind="text", text=text), *more], stop=stop)


async def test_every_step_and_turn_is_recorded():
    replies = [[thinking("Both."), "Calling.", call("a"), "\n", call("b")], [thinking("Enough."), "One.", "Two."]]
    trace = await run(replies, lambda name, arguments: name.upper())
    kinds = ["user", "thinking", "text", "tool", "tool", "thinking", "text", "text"]
    assert [step.kind for step in trace.steps] == kinds
    assert (trace.success, trace.total_turns, trace.final_response) == (True, 2, "One.\nTwo.")
    first, second = trace.thinking_blocks
    assert (first.following_action, second.preceding_tool_result) == ("tool_use:a", "B")


async def test_plain_calls_run_together_and_each_is_credited_with_what_it_printed(capsys):
    meeting = threading.Barrier(2, timeout=30)

    def executor(name, arguments):
        meeting.wait()
        print(f"hello from {name}")
        return "met"

    stdout = sys.stdout
    trace = await run([[call("a"), call("b")], "Done."], executor)
    assert [each.result for each in trace.tool_calls] == ["met", "met"]
    assert sorted(trace.warnings) == ["turn 0: a printed: hello from a", "turn 0: b printed: hello from b"]
    assert (capsys.readouterr().out, sys.stdout) == ("", stdout)


async def test_async_calls_run_together_and_results_keep_their_order():
    second_ran = anyio.Event()

    async def executor(name, arguments):
        await second_ran.wait() if name == "a" else second_ran.set()
        return name

    model = ScriptedModel([[call("a"), call("b")], "Done."])
    await run_agent(model, "Go", "", FunctionTools(TOOLS, executor))
    assert [result.content for result in model.requests[1].messages[-1]] == ["a", "b"]


@pytest.mark.parametrize(
    ("executor", "result", "success"),
    [
        (lambda *_: 1 / 0, "Error: ZeroDivisionError: division by zero", False),
        (lambda *_: next(iter([])), "Error: RuntimeError: coroutine raised StopIteration", False),
        (lambda *_: sys.exit("stop"), "Error: SystemExit: stop", False),
        (lambda *_: "Error: no such city", "Error: no such city", False),
        (lambda *_: {"error": "no such city"}, '{"error": "no such city"}', False),
        (lambda *_: {"error": None, "city": "Tromsø"}, '{"error": null, "city": "Tromsø"}', True),
        (lambda *_: "Error handling is covered in part 2", "Error handling is covered in part 2", True),
        (lambda *_: b"\xffok", "\ufffdok", True),
        (None, "Error: a was not run, because no tool executor was given", False),
    ],
)
async def test_what_a_tool_did_is_recorded_and_flagged_to_the_model(executor, result, success):
    model = ScriptedModel([call("a"), "Done."])
    trace = await run_agent(model, "Go", "", FunctionTools(TOOLS, executor))
    assert (trace.tool_calls[0].result, trace.tool_calls[0].success) == (result, success)
    assert model.requests[1].messages[-1][0].is_error is not success


async def test_a_result_that_is_not_a_string_is_noted_and_the_input_is_kept_as_sent():
    trace = await run([call("a", n=1), "Done."], lambda name, arguments: arguments.pop("n"))
    assert (trace.warnings, trace.tool_calls[0].input) == (["turn 0: a returned int, not a string"], {"n": 1})


async def test_a_tool_that_hangs_times_out_and_the_run_goes_on():
    released, before = threading.Event(), set(threading.enumerate())
    trace = await run([call("a"), "It hung."], lambda *_: released.wait(30), tool_seconds=0.02)
    assert [thread.daemon for thread in set(threading.enumerate()) - before] == [True]  # the program can still exit
    released.set()
    assert (trace.tool_calls[0].fault, trace.final_response) == ("timeout", "It hung.")


async def test_an_unknown_tool_or_broken_arguments_never_reach_the_executor():
    broken = Block(kind="tool_use", name="a", problem="not JSON")
    trace = await run([[call("c"), broken], "Done."], lambda *_: "ran")
    assert [each.fault for each in trace.tool_calls] == ["unknown_tool", "invalid_input"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (stopped("refusal"), "refused"),
        (stopped("cut_off"), "cut off"),
        (thinking("Hmm."), "empty reply"),
        ('<minimax:tool_call><invoke name="a"></invoke></minimax:tool_call>', "never executed"),
        ('Let me look. <tool_call>{"name": "a"}', "never executed"),
        (call("a"), "max_turns"),
    ],
)
async def test_these_endings_are_not_a_success(reply, reason):
    trace = await run([reply] * 2, lambda *_: "ok", max_turns=2)
    assert trace.success is False
    assert reason in trace.error


async def test_markup_that_an_answer_only_quotes_is_no_call():
    assert (await run(["It writes `<tool_call>`, like this:\n```\n<tool_call>\n```"])).success


async def test_a_call_in_a_reply_that_was_cut_off_is_not_run():
    trace = await run([stopped("cut_off", "", call("a"))], lambda *_: "ran")
    assert trace.tool_calls[0].fault == "cancelled"


async def test_a_paused_turn_goes_on_and_an_invalid_reply_is_discarded():
    trace = await run([stopped("pause", "Wait."), stopped("invalid", "Junk."), "Done."])
    assert ([step.text for step in trace.steps], trace.success) == (["Go", "Wait.", "Done."], True)


@pytest.mark.parametrize(("error", "marker"), [(ModelError("down"), "api_error"), (BudgetError("spent"), "cut_off")])
async def test_a_failure_of_the_model_is_raised_and_the_partial_trace_kept(error, marker):
    trace = Trace()
    with pytest.raises(type(error)):
        await run([call("a"), error], lambda *_: "ok", trace=trace)
    assert (trace.tool_calls[0].result, trace.steps[-1].marker, trace.success) == ("ok", marker, False)


async def test_a_cancelled_run_keeps_its_steps_and_settles_its_calls():
    trace = Trace()

    async def executor(name, arguments):
        scope.cancel()
        await anyio.sleep_forever()

    with anyio.CancelScope() as scope:
        await run([call("a")], executor, trace=trace)
    assert (trace.tool_calls[0].fault, trace.steps[-1].marker) == ("interrupted", "interrupt")


async def test_an_empty_task_is_not_sent():
    with pytest.raises(InputError, match="empty"):
        await run_agent(ScriptedModel([]), " ")
