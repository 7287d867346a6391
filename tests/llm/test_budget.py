from contextlib import suppress

import anyio
import pytest

from rto_mcp import llm
from rto_mcp.core import pricing
from rto_mcp.core.errors import BudgetError, ModelError
from rto_mcp.core.settings import load_settings
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Block, Reply, Request
from rto_mcp.llm.budget import Budget, Metered
from rto_mcp.llm.scripted import ScriptedModel
from tests.model_server import KEY, ModelServer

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
