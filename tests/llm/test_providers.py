"""What each provider's documents ask of a client, against a server that holds it to that."""

import json

import pytest
from pydantic import BaseModel

from rto_mcp import llm
from rto_mcp.api.analyze.judge import context_tokens
from rto_mcp.capture.loop import run_agent
from rto_mcp.capture.tools import FunctionTools
from rto_mcp.core import pricing
from rto_mcp.core.errors import AccountError, BudgetError
from rto_mcp.core.providers import PROVIDERS
from rto_mcp.core.settings import load_settings
from rto_mcp.llm.base import Request
from rto_mcp.llm.structured import ask
from tests.model_server import KEY, ModelServer, Raw, Say

pytestmark = pytest.mark.anyio

HELLO = Request(messages=["Hello"])
QUICK = Request(messages=["Rate it."], thinking=False, temperature=0.1)
LOOK = Say(thinking="Look it up.", calls=[("find", {})])


def reached(server, model=None, provider="openai", path="/v1"):
    return llm.connect(load_settings(provider, model, server.url + path, KEY))


def as_openrouter(server, model=None):
    settings = load_settings("openrouter", model, api_key=KEY)
    return llm.connect(settings.model_copy(update={"base_url": f"{server.url}/v1"}))


async def use_a_tool(model, **options):
    return await run_agent(model, "Go", "Be brief.", FunctionTools([{"name": "find"}], lambda *_: "found"), **options)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_default_model_has_a_price_and_a_context(provider):
    settings = load_settings(provider, api_key=KEY)
    assert all(pricing.price_of(settings, settings.model).rates)
    assert context_tokens(settings) >= 200_000


@pytest.mark.parametrize(
    ("provider", "model", "url", "wire"),
    [
        ("openai", None, None, "responses"),
        ("openai", "o4-mini", None, "responses"),
        ("openai", "gpt-4o", None, "chat"),
        ("xai", None, None, "responses"),
        ("xai", None, "https://api.x.ai/v1/chat/completions", "chat"),
        ("openrouter", "openai/gpt-6.2-sol", None, "chat"),
        (None, "gpt-6.2-sol", "http://localhost:4000/v1", "responses"),
        (None, "gpt-oss:20b", "http://localhost:11434/v1", "chat"),
        (None, None, "http://localhost:8080/v1", "chat"),
        (None, "mine", "http://localhost:8080/v1/responses", "responses"),
    ],
)
def test_the_wire_format_follows_the_model_unless_the_address_names_one(provider, model, url, wire):
    assert load_settings(provider, model, url, KEY).wire == wire


@pytest.mark.parametrize("vendor", ["OPENAI", "XAI"])
async def test_reasoning_is_kept_between_calls_and_nothing_is_stored(vendor, monkeypatch):
    with ModelServer([LOOK, LOOK, "Found."]) as server:
        monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
        monkeypatch.setenv(f"{vendor}_BASE_URL", f"{server.url}/v1")
        trace = await use_a_tool(llm.connect(load_settings()))
    assert (trace.success, trace.warnings, server.paths) == (True, [], ["/v1/responses"] * 3)
    assert [block.content for block in trace.thinking_blocks] == ["Look it up."] * 2
    sealed = [item["encrypted_content"] for item in server.bodies[2]["input"] if item.get("type") == "reasoning"]
    assert sealed == ["sealed0", "sealed1"]
    assert len({(body["store"], body["prompt_cache_key"]) for body in server.bodies}) == 1
    assert server.bodies[0]["store"] is False


async def test_an_account_that_may_not_see_summaries_still_keeps_its_reasoning():
    refusal = "Your organization must be verified to generate reasoning summaries."
    with ModelServer([LOOK, "Found."], rejects=lambda body: "reasoning" in body and refusal) as server:
        trace = await use_a_tool(reached(server, "gpt-6.2-sol"))
    assert (trace.success, "sealed0" in json.dumps(server.bodies[-1])) == (True, True)
    assert trace.warnings == ["gpt-6.2-sol rejected a summary of reasoning; it was left out"]


async def test_a_gateway_that_refuses_tools_on_chat_completions_is_asked_in_the_other_format():
    with ModelServer([LOOK, "Found."]) as server:
        assert (await use_a_tool(reached(server))).success
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


async def test_at_a_gateway_with_no_responses_api_tools_go_without_reasoning():
    with ModelServer([LOOK, "Found."], wires=["chat"]) as server:
        trace = await use_a_tool(reached(server, "gpt-5.6-sol"))
    assert (trace.success, server.bodies[-1]["reasoning_effort"]) == (True, "none")
    assert "no Responses API" in trace.warnings[0]


async def test_a_model_that_was_shut_down_is_an_error_that_names_the_setting():
    with ModelServer() as server, pytest.raises(AccountError, match="RTO_MODEL"):
        await reached(server, "gpt-5").complete(HELLO)


@pytest.mark.parametrize(
    ("part", "stop"),
    [({"type": "refusal", "refusal": "No."}, "refusal"), ({"type": "output_text", "text": "No."}, "end")],
)
async def test_items_that_the_last_event_leaves_out_are_taken_from_the_earlier_ones(part, stop):
    done = {"type": "response.output_item.done", "item": {"type": "message", "content": [part]}}
    last = {"type": "response.completed", "response": {"status": "completed", "output": []}}
    with ModelServer([Raw("".join(f"data: {json.dumps(event)}\n\n" for event in (done, last)))]) as server:
        reply = await reached(server, "gpt-6.2-sol").complete(HELLO)
    assert (reply.text, reply.stop) == ("No.", stop)


@pytest.mark.parametrize(
    ("model", "chosen", "request_", "sent"),
    [
        ("qwen3:8b", "", QUICK, ["none"]),
        ("gpt-oss:20b", "", QUICK, ["none"]),
        ("gpt-6.2-sol", "high", QUICK, ["low"]),
        ("grok-4.7", "", QUICK, ["low"]),
        ("gpt-4o", "", QUICK, [None]),
        ("gpt-6.2-sol", "high", HELLO, ["high"]),
        ("gpt-5.6-sol", "none", HELLO, ["none"]),
        ("gpt-6.2-sol", "none", HELLO, ["none", "low"]),
    ],
)
async def test_each_model_is_asked_for_an_effort_that_it_takes(monkeypatch, model, chosen, request_, sent):
    monkeypatch.setenv("RTO_EFFORT", chosen)
    with ModelServer(["0.5"]) as server:
        await reached(server, model).complete(request_)
    assert [body.get("reasoning_effort") or body.get("reasoning", {}).get("effort") for body in server.bodies] == sent


async def test_claude_gets_its_least_effort_for_none(monkeypatch):
    monkeypatch.setenv("RTO_EFFORT", "none")
    with ModelServer(["Hi"]) as server:
        await reached(server, provider="anthropic", path="").complete(HELLO)
    assert (server.bodies[0]["output_config"], "thinking" in server.bodies[0]) == ({"effort": "low"}, False)


class Part(BaseModel):
    default: str = ""


class Whole(BaseModel):
    parts: list[Part] = []
    best: Part | None = None


class Open(BaseModel):
    counts: dict[str, int] = {}


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-6.2-sol"])
@pytest.mark.parametrize(("shape", "strict"), [(Whole, True), (Open, None)])
async def test_a_schema_is_sent_in_its_strict_form_if_it_has_one(model, shape, strict):
    with ModelServer(["{}"]) as server:
        await ask(reached(server, model), HELLO, shape)
    [body] = server.bodies
    sent = body["text"]["format"] if "text" in body else body["response_format"]["json_schema"]
    assert sent.get("strict") is strict
    assert not strict or sent["schema"]["$defs"]["Part"]["required"] == ["default"]


@pytest.mark.parametrize("model", ["gpt-oss:20b", "deepseek-r1:8b", "gpt-oss-20b", "deepseek-r1", "qwen3:8b"])
async def test_a_local_model_is_not_taken_for_a_vendors(model, monkeypatch):
    monkeypatch.setenv("RTO_MAX_DOLLARS", "1")
    with ModelServer(["Hi"]) as server:
        assert context_tokens(load_settings(None, model, f"{server.url}/v1")) == 16_384
        with pytest.raises(BudgetError, match="RTO_PRICES"):
            await reached(server, model).complete(HELLO)
        monkeypatch.setenv("RTO_PRICES", f"{model}=1000/0")
        monkeypatch.setenv("RTO_MAX_DOLLARS", "")
        await (priced := reached(server, model)).complete(HELLO)
    assert priced.budget.dollars == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
        ({}, 0.005),
    ],
)
async def test_openrouter_is_paid_what_it_says_or_else_the_list_price(monkeypatch, usage, dollars):
    monkeypatch.setenv("RTO_MAX_DOLLARS", "1")
    reply = {"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": 1000, **usage}}
    with ModelServer([Raw(reply)]) as server:
        await (model := as_openrouter(server, "openai/gpt-5.5")).complete(HELLO)
    assert model.budget.dollars == pytest.approx(dollars)


def caching(last_turn):
    """Replies billed as Anthropic documents it: a marked request writes its prefix, and a later one reads it."""
    written = [""]

    def reply(body):
        prompt = json.dumps([body.get(name) for name in ("tools", "system", "thinking", "messages")])[:-2]
        whole, read = len(prompt) // 4, len(written[-1]) // 4 if prompt.startswith(written[-1]) else 0
        tokens = (0, 5, read, whole - read) if "cache_control" in body else (whole, 5, 0, 0)
        written.append(prompt)
        return (
            Say("Done.", tokens=tokens) if len(written) > last_turn else Say("", "More.", [("find", {})], tokens=tokens)
        )

    return [reply] * last_turn


async def test_a_ten_turn_capture_sends_its_prefix_as_cacheable():
    """It starts at 5,000 tokens, and each turn adds 2,000."""
    toolbox = FunctionTools([{"name": "find"}], lambda *_: "word " * 1600)
    with ModelServer(caching(10)) as server:
        model = reached(server, provider="anthropic", path="")
        trace = await run_agent(model, "Go", "rule " * 4000, toolbox)
    turns = [step.usage for step in trace.steps if step.usage]
    assert (trace.success, len(turns), trace.usage.input_tokens) == (True, 10, 0)
    assert [turn.cache_read_tokens for turn in turns[1:]] == [turn.total - 5 for turn in turns[:-1]]
    uncached = trace.usage.total * pricing.list_price(model.name).rates.input / 1e6
    print(f"{model.budget.dollars / uncached:.2f} of the price without a cache")
    assert model.budget.dollars < 0.3 * uncached


async def test_a_cache_is_asked_for_only_where_it_can_pay_and_is_taken():
    with ModelServer(["Hi"] * 4) as server:
        await reached(server, provider="anthropic", path="").complete(HELLO)
        await use_a_tool(reached(server, provider="minimax", path="/anthropic"))
        await use_a_tool(as_openrouter(server))
        server.rejects = lambda body: "cache_control" in body and "cache_control: Extra inputs are not permitted"
        assert (await use_a_tool(reached(server, provider="anthropic", path=""))).success
    assert ["cache_control" in body for body in server.bodies] == [False, False, True, True, False]


async def test_anthropics_own_headers_reach_the_gateway_that_is_set_for_it(monkeypatch):
    with ModelServer(["Hi"]) as server:
        for name, value in {"BASE_URL": server.url, "API_KEY": KEY, "CUSTOM_HEADERS": "X-Team: a"}.items():
            monkeypatch.setenv(f"ANTHROPIC_{name}", value)
        await llm.connect(load_settings()).complete(HELLO)
    assert (server.headers[0]["x-team"], server.headers[0]["x-api-key"]) == ("a", KEY)
    assert server.headers[0]["content-type"] == "application/json"
