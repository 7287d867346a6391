import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from rto_mcp.core.errors import InputError
from rto_mcp.readers import read_bytes, read_data, read_file
from tests.build import call, run, say, trace, user
from tests.readers.sessions import outline
from tests.readers.writers import opencode_database, opencode_sessions

RUN = trace(user("Go"), run("pytest", "1 failed", 1), say("It fails."), cwd="/srv/shop")


def message(role, *parts, **info):
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"info": {"role": role, **info}, "parts": parts}


def tool(name, status="completed", input=None, **state):
    return {"type": "tool", "tool": name, "callID": "c", "state": {"status": status, "input": input or {}, **state}}


def exported(*messages, **info):
    [result] = read_data({"info": {"id": "ses_1", **info}, "messages": list(messages)})
    assert (result.warnings, result.gaps) == ([], [])
    return result


def injected(text):
    return {"type": "text", "text": text, "synthetic": True}


@pytest.mark.parametrize(
    ("part", "ending"),
    [
        (tool("bash", output="", metadata={"exit": 2}), (False, 2, None)),
        (tool("bash", output="<shell_metadata>\nended after exceeding timeout 9 ms"), (False, None, "timeout")),
        (tool("bash", output="<bash_metadata>\nUser aborted the command"), (False, None, "interrupted")),
        (tool("read", output="Error: this is only a log"), (True, None, None)),
        (tool("bash", "error", error="Tool execution aborted"), (False, None, "interrupted")),
        (tool("shell", "error", error={"type": "permission.rejected", "message": "No"}), (False, None, "denied")),
        (tool("invalid", input={"tool": "x"}, output="an unavailable tool"), (False, None, "unknown_tool")),
        (tool("bash", "running"), (None, None, None)),
    ],
)
def test_how_a_call_ended(part, ending):
    [made] = exported(message("user", "Go"), message("assistant", part)).tool_calls
    assert (made.success, made.exit_code, made.fault) == ending


def test_who_spoke():
    refusal = "The user rejected permission to use this specific tool call with the following feedback: Use make"
    result = exported(
        message("user", "Fix it", injected("Called the Read tool with the following input: a.py"), injected("x = 1")),
        message("assistant", tool("question", output="Answered", metadata={"answers": [["Red", "Blue"]]})),
        message("assistant", tool("bash", "error", error=refusal)),
        message("user", injected("The following tool was executed by the user")),
        message("assistant", tool("bash", input={"command": "ls"}, output="a.py")),
        message("user", {"type": "compaction"}),
        message("assistant", "So far, nothing.", summary=True, tokens={"input": 7}),
        message("user", injected("Continue")),
        message("assistant", error={"name": "MessageAbortedError", "data": {"message": "Stopped"}}),
    )
    assert outline(result) == [
        ("user", "Fix it"), ("attachment", "a.py\nx = 1"), ("tool", "question"), ("user", "Red, Blue"),
        ("tool", "bash"), ("user", "Use make"), ("notice", "$ ls\na.py"), ("compaction", "So far, nothing."),
        ("notice", "Continue"), ("interrupt", "Stopped"),
    ]  # fmt: skip
    assert [step.via for step in result.steps if step.kind == "user"] == [None, "answer", "rejection"]
    assert result.total_tokens == 7


@pytest.mark.parametrize(("total", "output"), [(135, 25), (130, 20), (None, 20)])
def test_reasoning_tokens_count_once(total, output):
    tokens = {"total": total, "input": 100, "output": 20, "reasoning": 5, "cache": {"read": 10}}
    assert exported(message("assistant", "Hi", tokens=tokens)).usage.output_tokens == output


def test_an_early_version_has_several_replies_in_a_message():
    start, finish = {"type": "step-start"}, {"type": "step-finish", "tokens": {"input": 10}}
    result = exported(message("assistant", start, "One", finish, start, "Two", finish, tokens={"input": 10}))
    assert (result.total_turns, result.total_tokens) == (2, 20)


def test_what_the_user_undid_is_left_out():
    messages = [message("user", "Go"), message("assistant", "Done"), message("user", "More", id="m3")]
    [result] = read_data({"info": {"id": "ses_1", "revert": {"messageID": "m3"}}, "messages": messages})
    assert (len(result.steps), result.warnings) == (2, ["skipped 1 step that the user rewound"])


@pytest.mark.parametrize("version", [1, 2])
def test_the_database_gives_what_the_export_does_and_is_left_untouched(version, tmp_path):
    [export] = opencode_sessions(RUN, version)
    database = opencode_database(tmp_path / "a #1?/opencode.db", export)
    before = database.read_bytes()
    assert read_file(database)[0].steps == read_file(database / "ses_1")[0].steps == read_data(export)[0].steps
    assert (list(database.parent.iterdir()), database.read_bytes()) == ([database], before)


def test_a_database_in_use_shows_what_is_still_in_its_log(tmp_path):
    database = opencode_database(tmp_path / "opencode.db", *opencode_sessions(RUN, 2))
    with closing(sqlite3.connect(database)) as writer:
        writer.execute("UPDATE session_message SET data = ? WHERE type = 'user'", [json.dumps({"text": "Later"})])
        writer.commit()
        assert read_file(database)[0].task == "Later"


def test_a_subagent_is_joined_and_a_migrated_session_counts_once(tmp_path):
    step = call("Agent", {"prompt": "Go"})
    step.subagent = RUN
    parent = trace(user("Delegate"), step, say("Done"))
    [result] = read_file(opencode_database(tmp_path / "db", *opencode_sessions(RUN, 1), *opencode_sessions(parent, 2)))
    assert [step.via for step in result.steps[1].subagent.steps] == ["brief", None, None]


def test_a_database_that_cannot_be_used_is_an_error_that_says_why(tmp_path):
    database = opencode_database(tmp_path / "opencode.db", *opencode_sessions(RUN, 1))
    data = database.read_bytes()
    (cut := tmp_path / "cut.db").write_bytes(data[:200])
    with closing(sqlite3.connect(other := tmp_path / "other.db")) as db:
        db.executescript("CREATE TABLE message (id); CREATE VIEW session AS SELECT 1")
    for path, cause in ((database / "ses_2", "no such session"), (cut, "cannot be read"), (other, "not OpenCode's")):
        with pytest.raises(InputError, match=cause):
            read_file(path)
    for given in (data, gzip.compress(data)):
        with pytest.raises(InputError, match="name its file"):
            read_bytes(given)
