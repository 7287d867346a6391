"""What is particular to Gemini CLI, ATIF, Inspect, OpenTelemetry and multi-agent chats."""

import io
import json
import re

import pytest

from rto_mcp.readers import read_bytes, read_data, read_file, registry
from rto_mcp.readers.packing import zipfile, zstd
from tests.readers.sessions import FIXTURES, jsonl, outline


def sample(name):
    return json.loads((FIXTURES / name).read_bytes())


def span(id, parent, second, attributes, trace="t", **fields):
    ids = {"trace_id": trace, "span_id": id, "parent_span_id": parent}
    return {**ids, "name": id, "start_time": (1_800_000_000 + second) * 10**9, "attributes": attributes, **fields}


def chat(question, answer):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.usage.output_tokens": 5,
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": question,
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.content": answer,
    }


def test_geminis_change_log_gives_the_same_trace_as_its_document():
    whole = sample("gemini-cli.json")
    asked, acted, answered = whole["messages"]
    log = jsonl(
        {"sessionId": "cart-1", "projectHash": "0a1b"},
        asked,
        {**acted, "toolCalls": [], "tokens": None},
        acted,
        {"$set": {"lastUpdated": "2026-03-01T10:00:05Z"}},
        {"id": "x", "type": "user", "content": "Forget it"},
        {"id": "y", "type": "gemini", "content": "Forgotten."},
        {"$rewindTo": "x"},
        {**answered, "content": "One"},
        {"$patch": {"updates": [{"id": "m2", "content": answered["content"]}]}},
    )
    places = {
        "source": True,
        "warnings": True,
        "steps": {"__all__": {"origin": True, "ref": True, "call": {"result_origin"}}},
    }
    assert read_bytes(log)[0].model_dump(exclude=places) == read_data(whole)[0].model_dump(exclude=places)


def test_an_atif_subagent_is_read_from_its_own_folder_only(tmp_path):
    (folder := tmp_path / "run").mkdir()
    for place in (tmp_path, folder):
        (place / "child.json").write_text(json.dumps(sample("atif.json")))
    found = []
    for reference in ("child.json", "../child.json"):
        data = sample("atif.json")
        data["steps"][2]["observation"]["results"][0]["subagent_trajectory_ref"] = [{"trajectory_path": reference}]
        (folder / "main.json").write_text(json.dumps(data))
        [trace] = read_file(folder / "main.json")
        found.append((trace.steps[2].subagent is not None, len(trace.warnings)))
    assert found == [(True, 0), (False, 1)]


@pytest.mark.parametrize(
    "message",
    [
        json.dumps({"analysis": "Look.", "commands": [{"keystrokes": "ls\n"}]}),
        "Look.<function=execute_bash>\n<parameter=command>ls</parameter>\n</function>",
    ],
)
def test_atif_calls_that_were_written_as_text_are_calls(message):
    step = {"source": "agent", "message": message, "observation": {"results": [{"content": "a.py"}]}}
    [trace] = read_data({"schema_version": "ATIF-v1.5", "steps": [step]})
    assert [(call.input["command"], call.result) for call in trace.tool_calls] == [("ls", "a.py")]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_each_sample_of_an_inspect_archive_is_a_run(method):
    [one] = sample("inspect.json")["samples"]
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        archive.writestr("header.json", "{}")
        archive.writestr("samples/1_epoch_1.json", json.dumps(one))
        archive.writestr("samples/2_epoch_1.json", json.dumps({**one, "uuid": "two", "limit": {"type": "token"}}))
    traces = read_bytes(data.getvalue())
    assert [(trace.session_id, trace.success) for trace in traces] == [("cart-1", True), ("two", False)]


def test_a_rollout_packed_with_zstandard_is_read():
    assert read_bytes(zstd.compress((FIXTURES / "codex.jsonl").read_bytes()))[0].session_id == "cart-1"


def test_each_trace_id_with_a_model_span_is_a_run():
    spans = [span("a", None, 0, chat("1", "A")), span("b", None, 1, chat("2", "B"), "u"), span("c", None, 2, {}, "v")]
    assert [trace.final_response for trace in read_bytes(jsonl(*spans))] == ["A", "B"]


def test_a_request_that_two_layers_recorded_counts_once():
    [trace] = read_data([span("a", None, 0, chat("1", "A")), span("b", "a", 1, {}), span("c", "b", 2, chat("1", "A"))])
    assert (outline(trace), trace.total_tokens) == ([("user", "1"), ("text", "A")], 5)


@pytest.mark.parametrize("parent", ["tool", None])
def test_an_agent_inside_a_tool_span_is_a_subagent(parent):
    end = {"end_time": 1_800_000_009 * 10**9}
    spans = [
        span("tool", None, 0, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "ask"}, **end),
        span("agent", parent, 1, {"gen_ai.operation.name": "invoke_agent"}, **end),
        span("chat", "agent", 2, chat("1", "A")),
    ]
    [trace] = read_data(spans)
    assert (outline(trace), trace.steps[0].subagent.final_response) == ([("tool", "ask")], "A")


def test_content_in_span_events_is_read():
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": '[{"text": "Go"}]'}},
        {"name": "gen_ai.choice", "attributes": {"message": '[{"toolUse": {"toolUseId": "c", "name": "ls"}}]'}},
    ]
    [trace] = read_data([span("a", None, 0, {"gen_ai.operation.name": "chat"}, events=events)])
    assert outline(trace) == [("user", "Go"), ("tool", "ls")]


def test_spans_that_are_their_own_ancestors_are_counted():
    circle = [span("a", "b", 0, chat("1", "A")), span("b", "a", 1, chat("1", "A"))]
    [trace] = read_data([*circle, span("c", "", 2, chat("1", "A"))])
    assert trace.warnings == ["skipped 2 spans nested too deeply or in a circle"]


def test_code_that_a_terminal_ran_is_a_call_of_that_terminal():
    [trace] = read_file(FIXTURES / "multi-agent.json")
    assert [(step.origin, step.agent, step.kind) for step in trace.steps] == [
        (None, "", "user"),
        (0, "Planner", "thinking"),
        (1, "Coder", "text"),
        (2, "Computer_terminal", "tool"),
        (3, "Reviewer", "text"),
    ]
    assert trace.tool_calls[0].result_origin == 2


def test_the_documented_reader_and_message_list_work(tmp_path, monkeypatch):
    page = (FIXTURES.parents[2] / "docs/formats.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    (tmp_path / "build_log.py").write_text(blocks["python"], encoding="utf-8")
    (package := tmp_path / "build_log-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Name: build-log\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[rto.readers]\nbuild-log = build_log\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "installed_readers", registry.installed_readers.__wrapped__)
    log = {"goal": "Go", "commands": [{"line": "make", "output": "no", "status": 1}], "report": "Built."}
    traces = read_data([log, json.loads(blocks["json"])])
    assert [(trace.format, trace.tool_calls[0].exit_code) for trace in traces] == [("build-log", 1), ("openai", 1)]
