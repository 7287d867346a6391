"""What agent frameworks export. The files were written by the real libraries: see make.py beside them."""

import gzip
import json
import sys

import pytest

from rto_mcp.core.errors import InputError
from rto_mcp.readers import read_bytes, read_data, read_file
from tests.readers.sessions import FIXTURES, outline

FOLDER = FIXTURES.parent / "frameworks"
WHOLE = "pydantic-ai.json langchain.chat.json langchain.responses.json openai-agents.chat.jsonl otel.binpb".split()  # noqa: SIM905
PROTOBUF = (FOLDER / "otel.binpb").read_bytes()


@pytest.mark.parametrize("name", [*WHOLE, "openai-agents.streamed.jsonl"])
def test_each_gives_the_run_that_was_scripted(name):
    [trace] = read_file(FOLDER / name)
    assert (trace.format, trace.warnings, trace.gaps) == (name.partition(".")[0], [], [])
    thought = [] if name == "langchain.chat.json" else [("thinking", "Run the tests first.")]  # that client drops it
    calls = [("tool", "bash"), ("tool", "read_file")]
    assert outline(trace) == [("user", "Fix the cart total."), *thought, *calls, ("text", "One test still fails.")]
    assert [(call.success, call.exit_code) for call in trace.tool_calls] == [(False, 1), (False, None)]
    assert (trace.system_prompt, trace.model) == ("You are a careful engineer.", "model-a")
    assert (trace.usage.input_tokens, trace.usage.cache_read_tokens, trace.usage.output_tokens) == (180, 120, 60)


def test_the_agents_sdk_exports_only_the_calls_of_the_responses_api():
    [trace] = read_file(FOLDER / "openai-agents.responses.jsonl")
    assert (outline(trace), trace.total_tokens) == ([("tool", "bash"), ("tool", "read_file")], 360)
    assert "does not export the prompts and replies" in trace.gaps[0]


def test_an_agent_used_as_a_tool_is_a_subagent_and_a_posted_batch_is_read_too():
    items = [json.loads(line) for line in (FOLDER / "openai-agents.nested.jsonl").read_bytes().splitlines()]
    [trace] = read_data({"data": items})
    [step] = [step for step in trace.steps if step.subagent]
    assert (step.call.name, len(step.subagent.tool_calls), trace.tools) == ("bash", 2, ["bash", "read_file"])


def test_pydantic_ai_retries_and_structured_output():
    def exchange(name, **result):
        named = {"tool_name": name, "tool_call_id": "c"}
        call = {"kind": "response", "parts": [{"part_kind": "tool-call", "args": {"total": 3}, **named}]}
        return [call, {"kind": "request", "parts": [result | named]}]

    invalid = exchange("add", part_kind="retry-prompt", content=[{"loc": ["a"], "msg": "Field required"}])
    denied = exchange("add", part_kind="tool-return", content="No", outcome="denied")
    [trace] = read_data([*invalid, *denied, *exchange("final_result", part_kind="tool-return", content="Taken.")])
    assert [call.fault for call in trace.tool_calls] == ["invalid_input", "denied", None]
    assert trace.final_response == '{"total": 3}'


def test_a_langchain_call_that_could_not_be_parsed_is_kept():
    fields = {"invalid_tool_calls": [{"id": "c", "name": "add", "args": "{a", "error": "Not JSON"}]}
    [trace] = read_data([{"lc": 1, "id": ["langchain", "AIMessageChunk"], "kwargs": fields}])
    assert [(call.input, call.fault) for call in trace.tool_calls] == [({"input": "{a"}, "invalid_input")]


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda data: (len(data).to_bytes(4) + data) * 2, lambda data: data * 2]
)
def test_protobuf_may_be_compressed_framed_or_joined(pack):
    assert outline(read_bytes(pack(PROTOBUF))[0]) == outline(read_bytes(PROTOBUF)[0])


def test_protobuf_that_cannot_be_read_says_why(monkeypatch):
    for data in (PROTOBUF[:-9], len(PROTOBUF).to_bytes(4) + PROTOBUF[:-9]):
        with pytest.raises(InputError, match="damaged"):
            read_bytes(data)
    monkeypatch.setitem(sys.modules, "opentelemetry.proto.trace.v1.trace_pb2", None)
    with pytest.raises(InputError, match=r"pip install 'rto-mcp\[otlp\]'"):
        read_bytes(PROTOBUF)
