import pytest

from rto_mcp.readers import read_bytes
from tests.readers.sessions import jsonl, outline


def event(type, agent=None, **data):
    return {"type": type, "data": data} | ({"agentId": agent} if agent else {})


def asks(name, id="c", arguments=None, **fields):
    request = {"toolCallId": id, "name": name, "arguments": arguments or {}}
    return event("assistant.message", toolRequests=[request], **fields)


def done(content, id="c", **fields):
    return event("tool.execution_complete", toolCallId=id, success=True, result={"content": content}, **fields)


def failed(message, code="failure"):
    return event("tool.execution_complete", toolCallId="c", success=False, error={"message": message, "code": code})


START = event("session.start", sessionId="s1", context={"cwd": "/srv/shop", "branch": "dev"})


def session(*events):
    [trace] = read_bytes(jsonl(START, event("user.message", content="Go"), *events))
    assert (trace.warnings, trace.gaps) == ([], [])
    return trace


@pytest.mark.parametrize(
    ("tool", "result", "ending"),
    [
        ("bash", done("no\n<shellId: 3 completed with exit code 1>"), (False, 1, None, None)),
        ("powershell", done("<exited with exit code 0>"), (True, 0, None, None)),
        ("bash", done("", shellExecution={"exitCode": 4}), (False, 4, None, None)),
        ("bash", done("<command started in background with shellId: web>"), (True, None, None, "web")),
        ("read_bash", done("..\n<command with shellId: 7 is still running after 9 s>"), (True, None, None, "7")),
        ("view", done("<exited with exit code 1>"), (True, None, None, None)),
        ("bash", failed("A hook said no", "denied"), (False, None, "denied", None)),
        ("bash", failed('"command": Required'), (False, None, "invalid_input", None)),
        ("nope", failed("Tool 'nope' does not exist."), (False, None, "unknown_tool", None)),
    ],
)
def test_how_a_call_ended(tool, result, ending):
    [call] = session(asks(tool), event("tool.execution_start", toolCallId="c"), result).tool_calls
    assert (call.success, call.exit_code, call.fault, call.background) == ending


def test_who_spoke():
    trace = session(
        event("system.message", content="Be careful."),
        *(asks("ask_user"), done("User selected: Red")),
        *(asks("ask_user"), done("User responded: The user is not available to respond.")),
        *(asks("bash"), failed("The user rejected this tool call. User feedback: Use make", "rejected")),
        event("user.message", content="Do it so", source="skill-pdf"),
        event("user.message", content="Ready", source="agent-7"),
        event("hook.end", output={"decision": "block", "reason": "Run the tests"}),
        event("user.message", content="Run the tests"),
        event("tool.user_requested", toolCallId="u", arguments={"command": "ls"}),
        done("a.py", "u"),
        event("session.task_complete", summary="Fixed."),
    )
    assert [pair for pair in outline(trace)[1:] if pair[0] != "tool"] == [
        ("user", "Red"), ("user", "Use make"), ("notice", "Do it so"), ("message", "Ready"),
        ("notice", "Run the tests"), ("notice", "$ ls\na.py"), ("text", "Fixed."),
    ]  # fmt: skip
    assert (trace.system_prompt, trace.cwd, trace.branch) == ("Be careful.", "/srv/shop", "dev")


def test_a_background_subagent_of_an_older_version_is_joined_and_its_tokens_count_once():
    totals = {"m": {"usage": {"inputTokens": 100, "outputTokens": 12, "cacheReadTokens": 40}}}
    trace = session(
        asks("task", arguments={"prompt": "Look"}, outputTokens=5),
        done("Agent started in background with agent_id: scout."),
        asks("bash", "inner", parentToolCallId="c", outputTokens=7),
        done("<exited with exit code 1>", "inner", parentToolCallId="c"),
        event("session.shutdown", modelMetrics=totals),
    )
    child = trace.steps[1].subagent
    assert (outline(child), child.tool_calls[0].exit_code) == ([("user", "Look"), ("tool", "bash")], 1)
    assert (trace.usage.input_tokens, trace.total_tokens, child.total_tokens) == (60, 105, 7)


def test_sessions_joined_into_one_file_are_split_again():
    first = jsonl(START, event("user.message", content="Go"))
    assert [trace.session_id for trace in read_bytes(first + first.replace(b"s1", b"s2"))] == ["s1", "s2"]
