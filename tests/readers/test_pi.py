import pytest

from rto_mcp.readers import read_bytes, read_file
from tests.readers.sessions import Listener, jsonl, outline

HEADER = {"type": "session", "id": "s1", "timestamp": "2026-03-01T10:00:00Z", "cwd": "/srv/shop"}


def message(role, content, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


def says(text):
    return message("assistant", [{"type": "text", "text": text}], usage={"input": 10})


def calls(name, **fields):
    return message("assistant", [{"type": "toolCall", "id": "c", "name": name, "arguments": {}}], **fields)


def result(name, text, is_error=False, **fields):
    return message("toolResult", text, toolCallId="c", toolName=name, isError=is_error, **fields)


def lines(*entries):
    """Each is the child of the one before, unless it names its parent."""
    linked = ({"id": f"e{n}", "parentId": f"e{n - 1}" if n else None, **entry} for n, entry in enumerate(entries))
    return jsonl({"type": "title", "title": "A fix"}, HEADER, *linked)


def session(*entries):
    [trace] = read_bytes(lines(message("user", "Go"), *entries))
    return trace


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        (result("bash", "Command exited with code 9"), (True, 0, None)),
        (result("bash", "no\n\nCommand exited with code 2\n\nWall time: 1 s", True), (False, 2, None)),
        (result("bash", "..\n\nCommand timed out after 5 seconds", True), (False, None, "timeout")),
        (result("bash", "..\n\n[Command aborted]", True), (False, None, "interrupted")),
        (result("bash", 'Validation failed for tool "bash":', True), (False, None, "invalid_input")),
        (result("edit", "Skipped due to queued user message.", True), (False, None, "cancelled")),
    ],
)
def test_how_a_call_ended(answer, ending):
    [call] = session(calls(answer["message"]["toolName"]), answer).tool_calls
    assert (call.success, call.exit_code, call.fault) == ending


def test_the_calls_of_a_stopped_reply_never_ran():
    trace = session(calls("bash", stopReason="aborted"), result("bash", "Not run", True), says("Stopped."))
    assert (trace.tool_calls[0].fault, trace.steps[2].marker) == ("cancelled", "interrupt")
    assert (trace.warnings, trace.gaps) == ([], [])


def test_who_spoke():
    trace = session(
        message("system", "Be careful.", sections={"a": "Be brief."}, toolsAdded=[{"name": "bash"}]),
        message("user", '<file name="a.py">\nx = 1\n</file>\nRead it'),
        *(calls("ask"), result("ask", "User selected: Red", details={"selectedOptions": ["Red"]})),
        message("user", "Go on", attribution="agent"),
        message("bashExecution", None, command="ls", output="a.py"),
        {"type": "custom_message", "customType": "irc:incoming", "content": "Hi", "details": {"from": "Scout"}},
        {"type": "compaction", "summary": "So far", "usage": {"input": 3}},
    )
    assert outline(trace)[1:] == [
        ("attachment", "a.py\nx = 1"), ("user", "Read it"), ("tool", "ask"), ("user", "Red"), ("notice", "Go on"),
        ("notice", "$ ls\na.py"), ("message", "Hi"), ("compaction", "So far"),
    ]  # fmt: skip
    assert (trace.system_prompt, trace.tools, trace.total_tokens) == ("Be careful.\n\nBe brief.", ["bash"], 3)


def test_a_branch_that_takes_back_a_prompt_is_a_rewind(tmp_path):
    entries = [message("user", "Go"), says("One"), message("user", "Left"), says("Two")]
    entries += [message("user", "Right") | {"parentId": "e1"}, says("Three")]
    (path := tmp_path / "s.jsonl").write_bytes(lines(*entries))
    [trace] = read_file(path)
    assert ([step.text for step in trace.steps], trace.total_tokens) == (["Go", "One", "Right", "Three"], 30)
    assert outline(Listener(path).poll(final=True)) == outline(trace)
    [returned] = read_bytes(lines(*entries, message("user", "Back") | {"parentId": "e3"}))
    assert "went back to a branch" in returned.gaps[0]


def test_a_branch_of_the_agents_own_loses_nothing():
    trace = session(calls("bash"), result("bash", "ok"), says("Again") | {"parentId": "e0"})
    assert (len(trace.steps), trace.warnings) == (3, [])


def test_the_calls_of_a_script_are_steps_with_no_output():
    nested = {"calls": [{"name": "bash", "arguments": {"command": "make"}, "status": "ok"}]}
    trace = session(calls("codemode"), result("codemode", "done", nestedCalls=nested))
    assert (trace.tool_calls[1].input, trace.tool_calls[1].exit_code, len(trace.gaps)) == ({"command": "make"}, 0, 1)


def test_the_subagents_of_oh_my_pi_are_joined_from_its_own_folder_only(tmp_path):
    (tmp_path / "in/s").mkdir(parents=True)
    for name in ("in/s/A", "in/s/B", "outside"):
        (tmp_path / f"{name}.jsonl").write_bytes(lines(message("user", "Look"), says(name)))
    details = {"results": [{"id": "A"}, {"id": "../../outside"}], "progress": [{"id": "A"}, {"id": "B"}]}
    (path := tmp_path / "in/s.jsonl").write_bytes(lines(calls("task"), result("task", "Done", details=details)))
    team = read_file(path)[0].steps[0].subagent
    assert [(step.subagent.steps[0].via, step.call.result) for step in team.steps] == [
        ("brief", "in/s/A"),
        ("brief", "in/s/B"),
    ]
