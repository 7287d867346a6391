"""Caps on calls, tokens, dollars and time.

Each attempt at a call counts at its worst case from before it is sent until it says what it used. So neither calls that
run together, nor lost replies, nor a killed process can pass a cap.
"""

import json
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Self

import anyio
from pydantic import Field, PrivateAttr

from rto_mcp.core import pricing
from rto_mcp.core.errors import BudgetError, ModelError, StoreError
from rto_mcp.core.settings import Settings
from rto_mcp.core.spending import Caps, Cost
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Model, OnDelta, Reply, Request
from rto_mcp.llm.failures import FailedAttempt, retried

SHORTEST_REPLY = 64
"""A call is not started with room for fewer output tokens than this."""
TOOL_INSTRUCTIONS = 600
"""Tokens that a provider adds to a prompt to explain tools."""


def estimate_tokens(text: str) -> int:
    """Meant to err high: English has about four bytes to a token, and code about three."""
    return len(text.encode("utf-8", "replace")) // 3 + 1


def input_tokens(request: Request) -> int:
    """An estimate, since only the provider can count. An earlier reply goes back with thinking that we cannot see."""
    texts = [request.system, *(json.dumps(tool.model_dump()) for tool in request.tools)]
    replies = 0
    for message in request.messages:
        if isinstance(message, Reply):
            replies += max(_written_tokens(message), message.usage.output_tokens) + 4
        else:
            texts += [message] if isinstance(message, str) else [result.content for result in message]
    return replies + sum(estimate_tokens(text) + 4 for text in texts) + TOOL_INSTRUCTIONS * bool(request.tools)


@dataclass(eq=False)
class ModelAttempt:
    """One request to a model. Until it is told otherwise, it costs the most that it can."""

    model_name: str
    price: pricing.Price | None
    most: Usage
    known_cost: Cost | None = None

    @property
    def cost(self) -> Cost:
        return self.known_cost or self._cost(Usage(), self.most)

    def used(self, usage: Usage, dollars: float | None = None) -> None:
        """`dollars` is what the provider says that it charged."""
        if dollars is None:
            dollars = self.price.of_call(usage) if self.price else None if usage.total else 0.0
        self.known_cost = Cost(calls=1, usage=usage, tokens=usage.total, dollars=dollars)

    def guessed(self, output_tokens: int) -> None:
        self.known_cost = self._cost(Usage(), Usage(input_tokens=self.most.input_tokens, output_tokens=output_tokens))

    def lost(self, reported: Usage) -> None:
        """A stream may have told of its prompt before it broke."""
        prompt = 0 if reported.total > reported.output_tokens else self.most.input_tokens
        output = max(0, self.most.output_tokens - reported.output_tokens)
        self.known_cost = self._cost(reported, Usage(input_tokens=prompt, output_tokens=output))

    def _cost(self, reported: Usage, estimated: Usage) -> Cost:
        cost = Cost(calls=1, usage=reported, tokens=reported.total + estimated.total, dollars=None, estimated_calls=1)
        if self.price:
            # Writing a prompt to the cache can cost more than sending it.
            written = Usage(cache_write_tokens=estimated.input_tokens, output_tokens=estimated.output_tokens)
            cost.dollars = max(self.price.of_call(reported + rest) for rest in (estimated, written))
            cost.estimated_dollars = cost.dollars - self.price.of_call(reported)
        return cost


class Budget(Caps):
    """The caps, and what has been spent. One budget may be shared by several models, tasks and threads."""

    spent: Cost = Field(default_factory=Cost)
    """By the attempts that have ended."""
    keep: Callable[[Cost], object] = lambda cost: None
    """Before and after each attempt, this is given what to start from should the process be killed."""
    _started: float = PrivateAttr(default_factory=time.monotonic)
    _running: list[ModelAttempt] = PrivateAttr(default_factory=list)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    @classmethod
    def under(cls, *caps: Caps) -> Self:
        """Each cap comes from the first of `caps` that sets it."""
        given = [each.model_dump(include=set(Caps.model_fields), exclude_none=True) for each in reversed(caps)]
        return cls(**{name: value for each in given for name, value in each.items()})

    @property
    def calls(self) -> int:
        return self.spent.calls

    @property
    def usage(self) -> Usage:
        return self.spent.usage

    @property
    def tokens(self) -> int:
        return self.spent.tokens

    @property
    def unreported_tokens(self) -> int:
        return self.spent.estimated_tokens

    @property
    def dollars(self) -> float | None:
        return self.spent.dollars

    @property
    def seconds_left(self) -> float | None:
        return None if self.max_seconds is None else self.max_seconds - (time.monotonic() - self._started)

    def admit(self, attempt: ModelAttempt) -> bool:
        """Make room for an attempt, with a shorter reply if that is all that is left. False: wait for a running one."""
        with self._lock:
            self._refuse_outright(attempt)
            while cap := self._cap_passed_by(attempt):
                if self._running:
                    return False
                attempt.most = attempt.most.model_copy(update={"output_tokens": attempt.most.output_tokens * 3 // 4})
                if attempt.most.output_tokens < SHORTEST_REPLY:
                    raise BudgetError(f"the cap of {cap} leaves no room for another model call")
            self.keep(self._at_worst() + attempt.cost)
            self._running.append(attempt)
            return True

    def settle(self, attempt: ModelAttempt) -> None:
        with self._lock:
            self._running.remove(attempt)
            self.spent += attempt.cost
            with suppress(StoreError):  # its worst case is kept already, and the reply must not be lost
                self.keep(self._at_worst())

    def _at_worst(self) -> Cost:
        return sum((attempt.cost for attempt in self._running), self.spent)

    def _refuse_outright(self, attempt: ModelAttempt) -> None:
        if self.max_calls is not None and self.calls + len(self._running) >= self.max_calls:
            raise BudgetError(f"the cap of {self.max_calls:,} model calls is reached")
        if (seconds := self.seconds_left) is not None and seconds <= 0:
            raise BudgetError(f"the cap of {self.max_seconds:g} seconds is reached")
        if self.max_dollars is not None and (attempt.price is None or self.dollars is None):
            raise BudgetError(
                f"a cap in dollars cannot be kept, as {attempt.model_name} has no known price; "
                "give it one in RTO_PRICES, or cap tokens instead"
            )

    def _cap_passed_by(self, attempt: ModelAttempt) -> str:
        worst = self._at_worst() + attempt.cost
        if self.max_tokens is not None and worst.tokens > self.max_tokens:
            return f"{self.max_tokens:,} tokens"
        if self.max_dollars is not None and (worst.dollars or 0) > self.max_dollars:
            return f"${self.max_dollars:g}"
        return ""


@asynccontextmanager
async def admitted(attempt: ModelAttempt, budgets: Sequence[Budget]) -> AsyncIterator[None]:
    """Make the attempt inside this block, which ends with `BudgetError` when time runs out."""
    with ExitStack() as settling:
        try:
            for budget in budgets:
                while not budget.admit(attempt):
                    await anyio.sleep(0.02)  # other event loops may share the budget, so there is no event to await
                settling.callback(budget.settle, attempt)
        except BaseException:
            attempt.known_cost = Cost()
            raise
        timed = [budget for budget in budgets if budget.max_seconds is not None]
        first = min(timed, key=lambda budget: budget.seconds_left or 0, default=Budget())
        with anyio.move_on_after(first.seconds_left):
            yield
            return
    raise BudgetError(f"the cap of {first.max_seconds:g} seconds is reached")


class Metered:
    """A model whose attempts are counted and retried, and refused with `BudgetError` once a cap leaves no room.

    Around a model that is metered already, each attempt counts against both budgets.
    """

    def __init__(self, model: Model, budget: Budget, settings: Settings | None = None) -> None:
        self.name, self.budget = model.name, budget
        inner = model if isinstance(model, Metered) else None
        self._model: Model = inner._model if inner else model
        self._settings: Settings = settings or (inner._settings if inner else Settings())
        self._budgets: list[Budget] = (
            [budget, *(each for each in inner._budgets if each is not budget)] if inner else [budget]
        )
        self._unseen: int | None = None
        """The most tokens by which a prompt has exceeded our estimate. None until one has been reported."""

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        return await retried(lambda: self._attempt(request, on_delta), self._settings.limits.retries)

    async def _attempt(self, request: Request, on_delta: OnDelta | None) -> Reply:
        schema = estimate_tokens(json.dumps(request.json_schema)) if request.json_schema else 0  # vendors bill it
        estimate = input_tokens(request) + schema
        most = Usage(input_tokens=estimate + (self._unseen or 0), output_tokens=request.max_tokens)
        attempt = ModelAttempt(self.name, pricing.price_of(self._settings, self.name), most)
        async with admitted(attempt, self._budgets):
            allowed = request.model_copy(update={"max_tokens": attempt.most.output_tokens})
            try:
                reply = await self._model.complete(allowed, on_delta)
            except ModelError as error:
                failure = error if isinstance(error, FailedAttempt) else FailedAttempt("", billed=False)
                (attempt.lost if failure.billed else attempt.used)(failure.usage)
                raise
            self._charge(attempt, reply, estimate)
        if reply.stop == "cut_off" and allowed.max_tokens < request.max_tokens:
            raise BudgetError("the cap on tokens or dollars was reached in the middle of a reply")
        return reply

    def _charge(self, attempt: ModelAttempt, reply: Reply, estimate: int) -> None:
        """A reply with no usage, from a server that does report it, lost its end and stays at its worst case."""
        attempt.price = pricing.price_of(self._settings, reply.model, self.name)
        if reply.usage.total:
            attempt.used(reply.usage, reply.dollars)
            self._unseen = max(self._unseen or 0, reply.usage.total - reply.usage.output_tokens - estimate)
        elif self._unseen is None:
            attempt.guessed(_written_tokens(reply))


def _written_tokens(reply: Reply) -> int:
    return estimate_tokens("".join(block.text or block.name + json.dumps(block.input) for block in reply.blocks))
