"""Each wire format against a server that enforces the providers' rules."""

import json

import pytest

from rto_mcp import llm
from rto_mcp.capture.loop import Listener, run_agent
from rto_mcp.capture.tools import FunctionTools
from rto_mcp.core.settings import load_settings
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Block, Reply, Request, Tool, ToolResult
from tests.model_server import KEY, PATHS, ModelServer, Raw, Say
from tests.wire_formats import conversation

pytestmark = pytest.mark.anyio

HELLO = Request(messages=["Hello"])
SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}}
WIRES = pytest.mark.parametrize("path", PATHS.values(), ids=list(PATHS))
STREAMED = pytest.mark.parametrize("on_delta", [None, lambda kind, text: None], ids=["whole", "streamed"])


def model(server, path="", name="any-name", provider=None):
    return llm.connect(load_settings(provider, name, server.url + path, KEY))


def one_raises(name, arguments):
    return {"good": "fine"}[name]


@WIRES
@STREAMED
async def test_thinking_goes_back_unchanged_and_both_results_follow_their_calls(path, on_delta):
    hidden = [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "redacted_thinking", "data": "xyz"}]
    secret = "Use sk-ant-0123456789abcdefghijKLM."
    first = Say("Looking.", secret, [("good", {"a": "é"}), ("bad", {})], blocks=hidden)
    with ModelServer([first, Say("Done.", "It worked.")]) as server:
        toolbox = FunctionTools([{"name": "good"}, {"name": "bad"}], one_raises)
        trace = await run_agent(model(server, path), "Go", "Be brief.", toolbox, listener=Listener(on_delta))
    assert (trace.success, trace.final_response, len(server.bodies)) == (True, "Done.", 2)
    assert [block.content for block in trace.thinking_blocks] == ([] if path else ["", ""]) + [secret, "It worked."]
    assert [(call.input, call.success) for call in trace.tool_calls] == [({"a": "é"}, True), ({}, False)]
    assert trace.usage == Usage(input_tokens=20, output_tokens=10, cache_read_tokens=40)
    if path:
        assert [result.startswith("Error") for result in conversation(server.bodies[1])[2]] == [False, True]
    else:
        assert [block.get("is_error") for block in server.bodies[1]["messages"][-1]["content"]] == [None, True]


@STREAMED
@pytest.mark.parametrize(
    "say",
    [
        Say("Yes.", fields={"reasoning_content": "Look first."}),
        Say("Yes.", fields={"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Look first."}]}),
        Say("<think>Look first.</think>\n\nYes."),
    ],
    ids=["reasoning_content", "reasoning_details", "think tags"],
)
async def test_each_form_of_reasoning_is_recorded_and_echoed(say, on_delta):
    with ModelServer([say, "Again."]) as server:
        reply = await model(server, "/v1").complete(HELLO, on_delta)
        assert (await model(server, "/v1").complete(Request(messages=["Hello", reply, "More"]))).text == "Again."
    assert (reply.thinking, reply.text) == ("Look first.", "Yes.")


@pytest.mark.parametrize(
    ("name", "thinking"),
    [
        ("claude-sonnet-5-6", {"type": "adaptive", "display": "summarized"}),
        ("claude-opus-4-7", {"type": "adaptive", "display": "summarized"}),
        ("claude-haiku-4-5", {"type": "enabled", "budget_tokens": 8000}),
        ("claude-sonnet-4-20250514", {"type": "enabled", "budget_tokens": 8000}),
        ("MiniMax-M3", {"type": "adaptive"}),
    ],
)
async def test_a_known_model_gets_its_form_of_thinking_at_once(name, thinking):
    with ModelServer(["Hi"]) as server:
        await model(server, name=name).complete(HELLO.model_copy(update={"temperature": 0.5}))
    assert [body["thinking"] for body in server.bodies] == [thinking]


@pytest.mark.parametrize(
    ("name", "rejected", "note"),
    [
        ("claude-sonnet-5-6", "adaptive", "rejected adaptive thinking; a thinking budget was used"),
        ("claude-haiku-4-5", "enabled", "rejected a thinking budget; adaptive thinking was used"),
    ],
)
async def test_the_accepted_form_of_thinking_is_used_remembered_and_reported(name, rejected, note):
    def rejects(body):
        return body["thinking"]["type"] == rejected and f"thinking.type.{rejected} is not supported for this model"

    with ModelServer(["One", "Two"], rejects=rejects) as server:
        claude = model(server, name=name)
        await claude.complete(HELLO)
        trace = await run_agent(claude, "Go")
    assert len(server.bodies) == 3
    assert note in trace.warnings[0]


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("", "output_config"),
        ("", "chat_template_kwargs"),
        ("/v1", "response_format"),
        ("/v1", "temperature"),
        ("/v1", "max_tokens"),
        ("/v1", "reasoning_effort"),
        ("/v1/responses", "temperature"),
        ("/v1/responses", "include"),
    ],
)
async def test_an_option_that_the_server_rejects_is_left_out(path, field):
    with ModelServer(["{}"], rejects=lambda body: field in body and f"Unsupported parameter: '{field}'") as server:
        await model(server, path).complete(Request(messages=["Hi"], json_schema=SCHEMA, temperature=0, thinking=False))
    first, *_, last = server.bodies
    assert (field in first, field in last) == (True, False)
    assert 16_000 in [value for name, value in last.items() if name.startswith("max_")]


async def test_minimax_is_asked_to_split_its_reasoning_and_is_not_sent_a_schema():
    with ModelServer(["{}", "{}"]) as server:
        for path in ("/anthropic", "/v1"):
            await model(server, path, None, "minimax").complete(Request(messages=["Hi"], json_schema=SCHEMA))
    assert server.paths == ["/anthropic/v1/messages", "/v1/chat/completions"]
    assert server.headers[0]["anthropic-version"] == "2023-06-01"
    assert server.bodies[1]["reasoning_split"] is True
    assert "schema" not in json.dumps(server.bodies)


@STREAMED
@pytest.mark.parametrize(
    ("path", "reason", "stop"),
    [
        ("", "stop_sequence", "end"),
        ("", "max_tokens", "cut_off"),
        ("", "model_context_window_exceeded", "cut_off"),
        ("", "pause_turn", "pause"),
        ("", "refusal", "refusal"),
        ("", "schema_enforcement_failed", "invalid"),
        ("/v1", "length", "cut_off"),
        ("/v1", "content_filter", "refusal"),
        ("/v1", "error", "invalid"),
        ("/v1/responses", "max_output_tokens", "cut_off"),
        ("/v1/responses", "content_filter", "refusal"),
        ("/v1/responses", "steered", "invalid"),
    ],
)
async def test_every_stop_reason_is_read(path, reason, stop, on_delta):
    with ModelServer([Say("Half", stop=reason)]) as server:
        reply = await model(server, path).complete(HELLO, on_delta)
    assert (reply.stop, reply.stop_detail) == (stop, reason)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("", {"content": [{"type": "text", "text": "Hi\u2028\udcb2"}]}),
        ("/v1", {"choices": [{"message": {"content": "Hi\u2028\udcb2"}}]}),
        ("/v1/responses", {"output": [{"type": "message", "content": [{"text": "Hi\u2028\udcb2"}]}]}),
    ],
)
async def test_a_bare_json_reply_to_a_streaming_request_is_understood(path, body):
    pieces = []
    with ModelServer([Raw(body)]) as server:
        reply = await model(server, path).complete(Request(messages=["\udcb2"]), lambda *piece: pieces.append(piece))
    assert (pieces, reply.stop, reply.usage.total) == ([("text", "Hi\u2028\ufffd")], "end", 0)


async def test_a_call_with_broken_arguments_and_no_id_is_reported_and_goes_back_valid():
    call = {"function": {"name": "find", "arguments": '{"a": '}}
    with ModelServer([Raw({"choices": [{"message": {"tool_calls": [call]}}]})]) as server:
        reply = await model(server, "/v1").complete(HELLO)
    (block,) = reply.calls
    assert "not a JSON object" in block.problem
    assert reply.raw["tool_calls"] == [
        {"id": block.id, "type": "function", "function": {"name": "find", "arguments": "{}"}}
    ]


async def test_reasoning_tokens_that_are_only_in_the_total_are_counted():
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 50}
    with ModelServer([Raw({"choices": [{"message": {"content": "Hi"}}], "usage": usage})]) as server:
        assert (await model(server, "/v1").complete(HELLO)).usage == Usage(input_tokens=10, output_tokens=40)


async def test_the_sdk_adds_nothing_meant_for_anthropic_to_another_servers_request(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "private-1")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway-Key: private-2\nauthorization: private-3")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "private-4")
    with ModelServer(["Hi"], key="") as server:
        await llm.connect(load_settings("minimax", base_url=server.url, api_key="m")).complete(HELLO)
    assert "private" not in json.dumps(server.headers)
    assert server.headers[0]["authorization"] == "Bearer m"


CHUNK = '{"choices": [{"delta": {"content": "Hi\u2028\\\\udcb2\\ud83d\\ude00"}, "finish_reason": "stop"}]}'


@pytest.mark.parametrize("label", ["text/event-stream", "application/json"])
@pytest.mark.parametrize(
    "body",
    [
        f"data: {CHUNK}\n\ndata: [DONE]\n\n",
        f": wait\r\n\r\nevent: chunk\r\ndata:{CHUNK}\r\n\r\n",
        f"\n\ndata: {CHUNK}",
        "\n \n" + CHUNK.replace("delta", "message"),
    ],
    ids=["plain", "comments and CRLF", "no last line", "whole, after blank lines"],
)
async def test_a_stream_is_told_by_its_content_and_not_by_its_label(body, label):
    with ModelServer([Raw(body, headers={"content-type": label})]) as server:
        assert (await model(server, "/v1").complete(HELLO)).text == "Hi\u2028\\udcb2😀"


async def test_what_json_cannot_carry_does_not_survive_in_a_calls_arguments():
    call = {"function": {"name": "find", "arguments": '{"a": "\\udcb2", "b": NaN}'}}
    with ModelServer([Raw({"choices": [{"message": {"tool_calls": [call]}}]})]) as server:
        assert (await model(server, "/v1").complete(HELLO)).calls[0].input == {"a": "\ufffd", "b": "NaN"}


@WIRES
@STREAMED
async def test_tokens_written_to_the_cache_are_not_plain_input(path, on_delta):
    with ModelServer([Say("Hi", tokens=(1, 2, 30, 400))]) as server:
        usage = (await model(server, path).complete(HELLO, on_delta)).usage
    assert usage == Usage(input_tokens=1, output_tokens=2, cache_read_tokens=30, cache_write_tokens=400)


@WIRES
async def test_a_conversation_that_another_model_began_can_be_continued(path):
    earlier = Reply(blocks=[Block(kind="text", text="Looking."), Block(kind="tool_use", id="a1", name="find")])
    request = Request(messages=["Go", earlier, [ToolResult(id="a1", content="found")]], tools=[Tool(name="find")])
    with ModelServer(["Done."]) as server:
        call = {"id": "a1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
        message = {"role": "assistant", "content": "Looking.", "tool_calls": [call]}
        blocks = [{"type": "text", "text": "Looking."}, {"type": "tool_use", "id": "a1", "name": "find", "input": {}}]
        server.said.append(message if path == "/v1" else blocks)
        assert (await model(server, path).complete(request)).text == "Done."
    assert conversation(server.bodies[0]) == ("", "Go", ["found"])
