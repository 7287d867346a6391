import pytest

from rto_mcp.readers import read_bytes, read_data
from tests.readers.sessions import jsonl, outline

USER = {"role": "user", "content": "Go"}
DONE = {"role": "assistant", "content": "Done"}


def read(data):
    [trace] = read_data(data)
    return trace


def asks(*names, id="c", arguments="{}"):
    calls = [{"id": id, "function": {"name": name, "arguments": arguments}} for name in names]
    return {"role": "assistant", "tool_calls": calls}


def answer(content, id="c", **fields):
    return {"role": "tool", "tool_call_id": id, "content": content, **fields}


@pytest.mark.parametrize(
    "data",
    [
        [USER, DONE],
        {"traj": [USER, DONE], "task_id": 3},
        {"any_name": [USER, DONE]},
        {"request": {"messages": [USER]}, "response": {"choices": [{"message": DONE}]}},
        {"messages": [USER], "response": {"type": "message", **DONE}},
        {"conversations": [{"from": "human", "value": "Go"}, {"from": "gpt", "value": "Done"}]},
        {"contents": [{"role": "user", "parts": [{"text": "Go"}]}, {"role": "model", "parts": [{"text": "Done"}]}]},
        [{"type": "human", "content": "Go"}, {"type": "ai", "content": "Done"}],
        [{"type": "human", "data": {"content": "Go"}}, {"type": "ai", "data": {"content": "Done"}}],
    ],
)
def test_messages_are_found_bare_or_wrapped(data):
    assert outline(read(data)) == [("user", "Go"), ("text", "Done")]


def test_one_message_to_a_line_keeps_line_numbers_and_counts_damage():
    [trace] = read_bytes(jsonl(USER) + b"\n{oops\n" + jsonl({"role": "critic", "content": "Hm"}, DONE))
    assert [step.origin for step in trace.steps] == [0, 4]
    assert trace.warnings == [
        "skipped 1 message with an unknown role (critic)",
        "skipped 1 line with no valid record (line 3)",
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "Hm"},
        {"reasoning": "Hm", "reasoning_details": [{"text": "Hm"}, {"type": "reasoning.encrypted", "data": "x"}]},
        {"content": "<think>\nHm\n</think>\n\nDone"},
        {"content": "Hm</think>\nDone"},
        {"content": "<think>Hm</think>Done", "reasoning_content": "Hm"},
        {"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Done"}]},
    ],
)
def test_reasoning_is_one_thinking_step_wherever_it_is(fields):
    assert outline(read([{**DONE, **fields}])) == [("thinking", "Hm"), ("text", "Done")]


def test_thinking_that_was_cut_off_is_no_answer():
    trace = read([{"role": "assistant", "content": "<think>Perhaps", "finish_reason": "length"}])
    assert ([kind for kind, _ in outline(trace)], trace.final_response) == (["thinking", "cut_off"], None)


@pytest.mark.parametrize("id", ["c", "", None])
def test_calls_with_repeated_or_missing_ids_pair_in_order(id):
    trace = read([asks("a", "b", id=id), answer("A", id), answer("B", id), asks("a", id=id), answer("C", id)])
    assert [call.result for call in trace.tool_calls] == ["A", "B", "C"]


def test_a_call_that_got_no_result_does_not_take_a_later_one():
    trace = read([asks("a"), USER, asks("b"), answer("B")])
    assert [(call.result, call.success) for call in trace.tool_calls] == [(None, None), ("B", True)]


def test_broken_arguments_are_kept_as_text():
    assert read([asks("a", arguments='{"path": ')]).tool_calls[0].input == {"input": '{"path": '}


def test_the_older_function_call_and_the_responses_items_pair_too():
    older = [
        {"role": "assistant", "function_call": {"name": "a", "arguments": "{}"}},
        {"role": "function", "name": "a", "content": "A"},
    ]
    items = [
        {"type": "function_call", "call_id": "c", "name": "a", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "A"},
    ]
    for messages in (older, items):
        assert [(call.name, call.result) for call in read([USER, *messages]).tool_calls] == [("a", "A")]


@pytest.mark.parametrize(
    ("tool", "content", "expected"),
    [
        ("book", "Error: no seats", (False, None, None)),
        ("book", '{"error": "no seats"}', (False, None, None)),
        ("book", '{"error": null, "seat": 4}', (True, None, None)),
        ("book", "Error: No such tool available: book", (False, None, "unknown_tool")),
        ("Bash", "Exit code 1\n2 failed", (False, 1, None)),
        ("bash", '{"stdout": "", "stderr": "no", "exit_code": 2}', (False, 2, None)),
        ("bash", "Error: is printed here\n[exit code: 0]", (True, 0, None)),
        ("bash", "0 errors, and one exit code 1 among the examples", (True, None, None)),
        ("shell", "Wall time: 1 seconds\nProcess exited with code 3\nOutput:\nno", (False, 3, None)),
        ("bash", "Aborted transactions: 0", (True, None, None)),
        ("Read", "Exit code 1 means failure.", (True, None, None)),
        ("Read", "<tool_use_error>File does not exist.</tool_use_error>", (False, None, None)),
        ("editor", "No replacement was performed, old_str did not appear", (False, None, None)),
    ],
)
def test_a_result_with_no_flag_is_judged_by_its_text(tool, content, expected):
    [call] = read([asks(tool), answer(content)]).tool_calls
    assert (call.success, call.exit_code, call.fault) == expected


def test_a_results_own_flag_outranks_its_text():
    assert read([asks("log"), answer("Error: logged", is_error=False)]).tool_calls[0].success is True


def test_a_finishing_tool_needs_no_result():
    trace = read([USER, asks("finish", arguments='{"message": "Done"}')])
    assert (trace.tool_calls[0].success, trace.final_response, trace.success) == (True, "Done", True)


def test_runs_with_no_id_get_one_from_their_content():
    ids = [read([USER, {**DONE, "content": text}]).session_id for text in ("A", "A", "B")]
    assert ids[0] == ids[1] != ids[2]


def test_in_tau2_the_users_own_calls_are_not_the_agents():
    own = {"role": "user", "tool_calls": [{"id": "u", "name": "restart_phone", "arguments": {}}]}
    simulation = {"messages": [own, {"role": "tool", "id": "u", "content": "On"}], "termination_reason": "max_steps"}
    first, second = read_data({"simulations": [simulation, {"messages": [USER, DONE]}]})
    assert outline(first)[0] == ("notice", "The user ran restart_phone: On")
    assert (first.tool_calls, first.success, first.steps[-1].marker, second.task) == ([], False, "cut_off", "Go")


def test_in_mini_swe_agent_only_the_task_is_the_users():
    def turn(commands, observation):
        blocks = "\n".join(f"```bash\n{command}\n```" for command in commands)
        return {"role": "assistant", "content": f"THOUGHT: Next.\n{blocks}"}, {"role": "user", "content": observation}

    messages = [
        USER,
        *turn(["ls", "pwd"], "Please always provide EXACTLY ONE action in triple backticks, found 2 actions."),
        *turn(["make"], "The last command <command>make</command> timed out and has been killed."),
        *turn(["make"], "<returncode>2</returncode><output_head>A</output_head><output_tail>Z</output_tail>"),
        *turn(["echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"], "diff --git a/a b/a"),
    ]
    trace = read(messages)
    assert [kind for kind, _ in outline(trace)] == ["user", "text", "notice", *["text", "tool"] * 3]
    assert [(call.success, call.fault, call.result[-1]) for call in trace.tool_calls] == [
        (False, "timeout", "."),
        (False, None, "Z"),
        (True, None, "a"),
    ]
