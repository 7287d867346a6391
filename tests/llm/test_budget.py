from contextlib import suppress

import anyio
import pytest

from rto_mcp import llm
from rto_mcp.core import pricing
from rto_mcp.core.errors import BudgetError, ModelError, StoreError
from rto_mcp.core.settings import load_settings
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Block, Reply, Request
from rto_mcp.llm.budget import Budget, Metered
from rto_mcp.llm.scripted import ScriptedModel
from tests.model_server import KEY, PATHS, ModelServer, Raw, Say, error

pytestmark = pytest.mark.anyio

HELLO = Request(messages=["Hello"], max_tokens=1000)
PRICED = "claude-haiku-4-5"  # $1 and $5 for a million tokens in and out


def greedy(request):
    return Reply(blocks=[Block(kind="text", text="Hi")], usage=Usage(input_tokens=5, output_tokens=request.max_tokens))


@pytest.mark.parametrize(
    ("cap", "spent", "limit"),
    [("max_calls", "calls", 7), ("max_tokens", "tokens", 4500), ("max_dollars", "dollars", 0.03)],
)
async def test_a_cap_holds_when_calls_run_together(cap, spent, limit):
    budget = Budget(**{cap: limit})
    model = Metered(ScriptedModel(greedy, PRICED), budget)

    async def try_call():
        with suppress(BudgetError):
            await model.complete(HELLO)

    async with anyio.create_task_group() as group:
        for _ in range(30):
            group.start_soon(try_call)
    assert 0.9 * limit <= getattr(budget, spent) <= limit


async def test_a_call_waits_for_room_that_a_running_one_gives_back():
    budget = Budget(max_tokens=1500)
    model = Metered(ScriptedModel(["Hi"] * 3, usage=Usage(output_tokens=10)), budget)
    async with anyio.create_task_group() as group:
        for _ in range(3):
            group.start_soon(model.complete, HELLO)
    assert (budget.calls, budget.tokens) == (3, 30)


async def test_a_reply_cut_short_by_the_cap_is_not_blamed_on_the_model():
    with pytest.raises(BudgetError, match="middle of a reply"):
        await Metered(ScriptedModel([Reply(blocks=[], stop="cut_off")]), Budget(max_tokens=500)).complete(HELLO)


async def test_a_failed_call_counts_and_frees_its_room():
    budget = Budget(max_tokens=1100)
    model = Metered(ScriptedModel([ModelError("down"), "Hi"]), budget)
    with pytest.raises(ModelError):
        await model.complete(HELLO)
    assert ((await model.complete(HELLO)).text, budget.calls) == ("Hi", 2)


async def test_replies_with_no_usage_still_use_up_the_cap_but_are_not_reported():
    budget = Budget(max_tokens=1000)
    model = Metered(ScriptedModel(lambda request: "word " * 300), budget)
    with pytest.raises(BudgetError):
        for _ in range(5):
            await model.complete(HELLO)
    assert budget.usage.total == 0


async def test_a_cap_in_dollars_refuses_a_model_with_no_price():
    scripted = ScriptedModel(["Hi"])
    with pytest.raises(BudgetError, match="no known price"):
        await Metered(scripted, Budget(max_dollars=5)).complete(HELLO)
    assert not scripted.requests


async def test_the_cap_on_time_stops_a_running_call():
    with pytest.raises(BudgetError, match="seconds"):
        await Metered(ScriptedModel(lambda request: anyio.sleep_forever()), Budget(max_seconds=0.01)).complete(HELLO)


async def test_caps_come_from_the_settings(monkeypatch):
    monkeypatch.setenv("RTO_MAX_CALLS", "1")
    with ModelServer(["One", "Two"]) as server:
        model = llm.connect(load_settings(base_url=f"{server.url}/v1", api_key=KEY))
        await model.complete(HELLO)
        with pytest.raises(BudgetError):
            await model.complete(HELLO)
    assert len(server.bodies) == 1


def test_cached_tokens_are_priced_as_such_and_an_unknown_model_is_not_free():
    usage = Usage(input_tokens=1000, cache_read_tokens=10_000, output_tokens=1000)
    assert pricing.dollars(PRICED, usage) == pytest.approx(0.001 + 0.001 + 0.005)
    assert pricing.describe("my-own-model", usage) == "12,000 tokens, cost unknown"


def served(server, path="/v1", **caps):
    return llm.connect(load_settings(None, PRICED, server.url + path, KEY), Budget(**caps))


@pytest.mark.parametrize("path", PATHS.values(), ids=list(PATHS))
@pytest.mark.parametrize("on_delta", [None, lambda kind, text: None], ids=["whole", "streamed"])
async def test_a_lost_reply_counts_at_the_most_that_it_could_have_cost(path, on_delta):
    with ModelServer([Say("One half, and the other", dropped=True), "Hi"]) as server:
        model = served(server, path)
        reply = await model.complete(HELLO, on_delta)
    spent, told_its_prompt = model.budget.spent, bool(on_delta) and not path
    assert (spent.calls, spent.estimated_calls, spent.usage.total) == (2, 1, 35 + 31 * told_its_prompt)
    assert spent.estimated_tokens == (999 if told_its_prompt else 1011)
    assert spent.dollars - spent.estimated_dollars == pytest.approx(pricing.dollars(PRICED, spent.usage))
    assert "for 1 call whose usage was not reported" in spent.describe()
    assert "a reply was lost" in reply.notes[0]


@pytest.mark.parametrize(("status", "estimated"), [(429, 0), (529, 0), (504, 1)])
async def test_a_refused_attempt_is_a_call_that_used_no_tokens(status, estimated):
    with ModelServer([error(status), "Hi"]) as server:
        await (model := served(server)).complete(HELLO)
    assert (model.budget.calls, model.budget.spent.estimated_calls) == (2, estimated)


async def test_retries_stop_at_a_cap_and_the_error_names_both_causes():
    with ModelServer([error(529, "Busy")] * 4) as server, pytest.raises(BudgetError, match=r"2 model calls.*Busy"):
        await served(server, max_calls=2).complete(HELLO)
    assert len(server.bodies) == 2


async def test_each_attempt_counts_against_an_outer_and_an_inner_budget():
    with ModelServer([error(529), "Hi"]) as server:
        outer = Metered(inner := served(server, max_calls=2), Budget())
        await outer.complete(HELLO)
        with pytest.raises(BudgetError):
            await outer.complete(HELLO)
    assert outer.budget.spent == inner.budget.spent
    assert outer.budget.calls == 2


async def test_a_reply_that_lost_only_its_usage_is_not_taken_to_be_cheap():
    with ModelServer(["Hi", Raw({"choices": [{"message": {"content": "Hi"}}]})]) as server:
        await (model := served(server)).complete(HELLO)
        await model.complete(HELLO)
    assert model.budget.unreported_tokens == 1000 + 30


async def test_what_a_provider_adds_to_a_prompt_is_reserved_once_it_is_known():
    scripted = ScriptedModel(lambda request: "Hi", usage=Usage(input_tokens=3000))
    model = Metered(scripted, Budget(max_tokens=5000))
    await model.complete(HELLO)
    with pytest.raises(BudgetError):
        await model.complete(HELLO)
    assert len(scripted.requests) == 1


async def test_a_call_whose_cost_cannot_be_kept_is_not_sent():
    def keep(cost):
        raise StoreError("the disk is full")

    scripted, budget = ScriptedModel(["Hi"]), Budget(keep=keep)
    with pytest.raises(StoreError):
        await Metered(scripted, budget).complete(HELLO)
    assert (scripted.requests, budget.calls) == ([], 0)
