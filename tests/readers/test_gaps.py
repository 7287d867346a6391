"""A file that was not understood never passes for one that was, whatever changed in its format."""

import json
import subprocess
import sys

import pytest

from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.readers import limits, read_bytes, read_data, read_file, streams
from tests.readers.sessions import FIXTURES, SAMPLES, Listener, jsonl, prompt, reply, result, session, use

RENAMED = {
    "claude-code.jsonl": "assistant user tool_use tool_result name input text content message command",
    "codex.jsonl": "response_item arguments payload content role assistant user output",
    "codex-exec.jsonl": "command_execution item.completed item",
    "gemini-cli.json": "gemini toolCalls args name messages content command functionResponse",
    "atif.json": "message tool_calls source",
    "swe-agent.traj": "history",
    "mini-swe-agent.json": "messages",
    "openai.json": "assistant tool function arguments tool_calls name",
    "anthropic.json": "tool_use tool_result input name",
}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_healthy_file_has_no_gaps(path):
    assert [trace.gaps for trace in read_file(path)] == [[]]


@pytest.mark.parametrize(("name", "word"), [(name, word) for name, words in RENAMED.items() for word in words.split()])
def test_a_renamed_type_or_field_is_a_gap_or_an_error(name, word):
    data = (FIXTURES / name).read_bytes()
    changed = data.replace(f'"{word}"'.encode(), b'"renamed"')
    assert changed != data
    try:
        [trace] = read_bytes(changed)
    except InputError:
        return
    assert trace.gaps


def test_a_renamed_argument_of_a_stock_tool_is_a_gap_and_one_malformed_call_is_not():
    renamed, usual = reply(use("a", script="make")), reply(use("b", command="make"))
    assert session(prompt("Go"), renamed, result("a")).gaps == ["the arguments of Bash have names that are not known"]
    assert not session(prompt("Go"), renamed, result("a"), usual, result("b")).gaps


def test_new_bookkeeping_is_only_a_warning():
    ticks = [{"type": "tick", "id": "t1", "count": 3}] * 50
    trace = session(prompt("Go"), *ticks, reply(use("a", command="ls")), result("a"), reply("Done"))
    assert (trace.warnings, trace.gaps) == (["skipped 50 records of an unknown type (tick)"], [])


def test_one_oddity_and_the_calls_under_way_are_no_gap():
    calls = [record for id in "abc" for record in (reply(use(id, command="ls")), result(id))]
    waiting = reply(use("x", command="ls"), use("y", command="ls"), use("z", command="ls"))
    assert not session(prompt("Go"), reply(use("lost", command="ls")), *calls, waiting).gaps


def test_calls_that_never_get_a_result_are_a_gap_for_a_follower_too(tmp_path):
    (path := tmp_path / "run.jsonl").write_bytes(jsonl(prompt("Go"), reply(use("a", command="ls")), reply("Done")))
    (listener := Listener(path)).poll()
    assert listener.follower.trace.gaps == ["no result was found for 1 of 1 tool call"]


def test_a_page_that_quotes_a_record_is_not_a_session():
    page = b"# Notes on the format\n\n" + b"Some prose.\n" * 20
    header = jsonl({"type": "session_meta", "payload": {"id": "1"}})
    with pytest.raises(InputError, match=r"looks like codex, but no message or call could be read.* 42 lines"):
        read_bytes(page + header + page)
    [trace] = read_bytes(page + jsonl(prompt("Go"), reply("Done")))
    assert trace.gaps == ["much of the file was not understood: 21 lines with no valid record (line 1, line 3, line 4)"]


def test_spans_with_no_content_are_refused():
    span = {"spanId": "1", "traceId": "2", "attributes": {"gen_ai.operation.name": "chat"}}
    with pytest.raises(InputError, match="no message or call could be read"):
        read_data([span])


def test_a_document_may_be_one_line_over_the_limit_for_lines(monkeypatch):
    for module in ("streams", "linewise"):
        monkeypatch.setattr(f"rto_mcp.readers.{module}.MAX_LINE", 1000)
    messages = [{"role": "user", "content": "x" * 5000}]
    for document in (messages, {"messages": messages}):
        assert read_bytes(json.dumps(document).encode())[0].task == "x" * 5000


def test_a_lack_of_memory_is_an_error_that_names_the_file(monkeypatch):
    def exhausted(file):
        raise MemoryError

    monkeypatch.setattr(streams, "as_utf8", exhausted)
    with pytest.raises(LimitError, match=r"run\.json: there is not enough memory"):
        read_bytes(b"[]", "run.json")


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_the_command_ends_with_one_line_when_memory_runs_out(tmp_path):
    (path := tmp_path / "run.json").write_bytes(b"[" + b"[[]]," * (4 * limits.MB) + b"[]]")
    command = ["sh", "-c", 'ulimit -v 300000; exec rto analyze "$0"', path]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1) and "memory" in ended.stderr
