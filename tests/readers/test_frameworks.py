"""What is particular to Gemini CLI, ATIF, Inspect, OpenTelemetry and multi-agent chats."""

import io
import json
import re

import pytest

from rto_mcp.readers import find, read_bytes, read_data, read_file, registry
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


def pairs(fields):
    return [{"key": key, "value": {"stringValue": value}} for key, value in fields.items()]


@pytest.mark.parametrize("has_span", [True, False])
@pytest.mark.parametrize("style", ["one for the request", "one for each message"])
def test_content_in_log_records_is_read(style, has_span):
    def log(name, **fields):
        return {"traceId": "t", "spanId": "a", "eventName": f"gen_ai.{name}", **fields}

    messages = {
        "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": "Go"}]}],
        "gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "text", "content": "A"}]}],
    }
    logs = [log("client.inference.operation.details", attributes=messages)]
    if style == "one for each message":
        asked = log("user.message", body={"kvlistValue": {"values": pairs({"content": "Go"})}})
        logs = [asked, log("choice", body={"message": {"content": "A"}})]
    spans = [span("a", None, 0, {"gen_ai.operation.name": "chat"})] * has_span
    [trace] = read_data([*spans, {"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]}])
    assert outline(trace) == [("user", "Go"), ("text", "A")]


def test_hosted_tools_compactions_and_media_in_a_span_are_not_prose():
    parts = [
        {"type": "server_tool_call", "id": "s", "name": "code", "server_tool_call": {"code": "!pytest"}},
        {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"outputs": [{"logs": "ok"}]}},
        {"type": "compaction", "content": "So far"},
        {"type": "blob", "modality": "image", "content": "AAAA"},
    ]
    fields = {**chat("Go", ""), "gen_ai.output.messages": [{"role": "assistant", "parts": parts}]}
    [trace] = read_data([span("a", None, 0, fields)])
    assert outline(trace)[1:] == [("tool", "code"), ("compaction", "So far"), ("text", "[image]")]
    assert (trace.tool_calls[0].input, trace.tool_calls[0].result) == ({"code": "!pytest"}, "ok")


@pytest.mark.parametrize(
    "fields",
    [
        {
            "llm.finish_reason": "length",
            "llm.tools.0.tool.json_schema": '{"function": {"name": "ls", "description": "D"}}',
        },
        {
            "gen_ai.response.finish_reasons": ["MAX_TOKENS"],
            "gen_ai.tool.definitions": [{"name": "ls", "description": "D"}],
        },
    ],
)
def test_a_span_gives_its_tools_its_cache_writes_and_why_it_stopped(fields):
    used = {"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.cache_write.input_tokens": 700}
    [trace] = read_data([span("a", None, 0, {**chat("Go", "First"), **used, **fields})])
    assert (trace.steps[-1].marker, trace.usage.input_tokens, trace.usage.cache_write_tokens) == ("cut_off", 300, 700)
    assert [(tool.name, tool.description) for tool in trace.tool_definitions] == [("ls", "D")]


@pytest.mark.parametrize(
    "fields",
    [
        {"content": "locked", "extra": {"tool_result_is_error": True}},
        {"content": "locked\n\n[error] tool reported failure"},
    ],
)
def test_an_atif_result_can_be_flagged_as_failed(fields):
    data = sample("atif.json")
    data["steps"][2]["observation"]["results"][0].update(fields)
    assert [(call.success, call.result) for call in read_data(data)[0].tool_calls] == [(False, "locked")]


def test_an_atif_run_goes_on_in_its_next_file_and_is_a_gap_without_it(tmp_path):
    whole = sample("atif.json")
    *early, last = whole["steps"]
    first, second = tmp_path / "trajectory.json", tmp_path / "trajectory.cont-1.json"
    first.write_text(json.dumps({**whole, "steps": early, "continued_trajectory_ref": second.name}))
    assert second.name in read_file(first)[0].gaps[0]
    second.write_text(json.dumps({**whole, "steps": [{**early[1], "is_copied_context": True}, last]}))
    [trace] = read_file(first)
    assert (outline(trace), trace.gaps) == (outline(read_data(whole)[0]), [])
    assert list(find.trace_files([tmp_path])) == [first]


def test_an_inspect_sample_may_be_a_folder_of_chunks():
    [one] = sample("inspect.json")["samples"]
    *early, last = one["messages"]
    members = {
        "sample": {**one, "messages": None, "events": None, "message_refs": [[0, len(early)], [len(early) + 1, 99]]},
        "messages/10": [{**last, "content": "attachment://0"}],
        "messages/0": [*early, {"role": "user", "content": "Not in the conversation"}],
        "events/stats": {},
        "attachments/0": ["Done."],
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, value in members.items():
            archive.writestr(f"samples/1_epoch_1/{name}.json", json.dumps(value))
    [trace] = read_bytes(data.getvalue())
    assert [kind for kind, _ in outline(trace)] == [kind for kind, _ in outline(read_data(sample("inspect.json"))[0])]
    assert trace.final_response == "Done."


@pytest.mark.parametrize("name", ["mini-swe-agent.json", "swe-agent.traj", "openhands.json"])
def test_the_output_of_an_evaluation_keeps_its_task_and_outcome(name):
    data = sample(name)
    [trace] = read_data(
        {"instance_id": "cart-7", "resolved": False, **(data if isinstance(data, dict) else {"history": data})}
    )
    assert (trace.task_id, trace.passed) == ("cart-7", False)


@pytest.mark.parametrize(("reward", "passed"), [(1.0, True), (0.5, False), (None, None)])
def test_a_benchmarks_task_trial_and_outcome_are_kept(reward, passed):
    messages = [{"role": "user", "content": "Go"}, {"role": "assistant", "content": "Done."}]
    run = {"task_id": 7, "trial": 2}
    simulation = {**run, "messages": messages, "reward_info": {"reward": reward}, "termination_reason": "user_stop"}
    for data in ({**run, "traj": messages, "reward": reward}, {"info": {}, "simulations": [simulation]}):
        [trace] = read_data(data)
        assert (trace.task_id, trace.trial, trace.reward, trace.passed) == ("7", 2, reward, passed)
