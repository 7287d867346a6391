"""Caps on calls, tokens, dollars and time.

A call reserves its worst case before it starts, so calls that run together cannot pass a cap between them.
"""

import json
import threading
import time
from dataclasses import dataclass, field

import anyio

from rto_mcp.core import pricing
from rto_mcp.core.errors import BudgetError
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Model, OnDelta, Reply, Request

SHORTEST_REPLY = 64
"""A call is not started with room for fewer output tokens than this."""


def estimate_tokens(text: str) -> int:
    """Meant to err high: English has about four bytes to a token, and code about three."""
    return len(text.encode("utf-8", "replace")) // 3 + 1


def input_tokens(request: Request) -> int:
    """An estimate, since only the provider can count."""
    parts = [request.system, *(json.dumps(tool.model_dump()) for tool in request.tools)]
    for message in request.messages:
        if isinstance(message, str):
            parts.append(message)
        elif isinstance(message, Reply):
            parts.append(_written(message))
        else:
            parts.extend(result.content for result in message)
    return sum(estimate_tokens(part) + 4 for part in parts)


@dataclass(frozen=True)
class Hold:
    """The most that one running call may use."""

    usage: Usage
    dollars: float


@dataclass
class Budget:
    """The caps, and what has been spent. One budget may be shared by several models, tasks and threads."""

    max_calls: int | None = None
    max_tokens: int | None = None
    max_dollars: float | None = None
    max_seconds: float | None = None
    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    """As the providers reported it."""
    unreported_tokens: int = 0
    """An estimate for the replies that came with no usage. It counts against the caps, and is never shown as fact."""
    dollars: float | None = 0.0
    """None once a model with no known price has been used."""
    _started: float = field(default_factory=time.monotonic, init=False, repr=False)
    _holds: list[Hold] = field(default_factory=list, init=False, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False, compare=False)

    @property
    def tokens(self) -> int:
        """What counts against `max_tokens`."""
        return self.usage.total + self.unreported_tokens

    @property
    def seconds_left(self) -> float | None:
        return None if self.max_seconds is None else self.max_seconds - (time.monotonic() - self._started)

    def reserve(self, model_name: str, wanted: Usage) -> Hold | None:
        """Room for one call, with a shorter reply if that is all that is left. None: wait for a running call."""
        with self._lock:
            if self.max_calls is not None and self.calls >= self.max_calls:
                raise BudgetError(f"the cap of {self.max_calls:,} model calls is reached")
            if (seconds := self.seconds_left) is not None and seconds <= 0:
                raise BudgetError(f"the cap of {self.max_seconds:g} seconds is reached")
            while cap := self._cap_passed_by(hold := self._hold(model_name, wanted)):
                if self._holds:
                    return None
                wanted = wanted.model_copy(update={"output_tokens": wanted.output_tokens * 3 // 4})
                if wanted.output_tokens < SHORTEST_REPLY:
                    raise BudgetError(f"the cap of {cap} leaves no room for another model call")
            self.calls += 1
            self._holds.append(hold)
            return hold

    def settle(self, hold: Hold, model_name: str, reply: Reply | None) -> None:
        """Replace a reservation by what the call used."""
        used, cost = Usage(), None
        if reply:
            guess = Usage(input_tokens=hold.usage.input_tokens, output_tokens=estimate_tokens(_written(reply)))
            used = reply.usage if reply.usage.total else guess
            cost = pricing.dollars(reply.model or model_name, used)
            cost = pricing.dollars(model_name, used) if cost is None else cost
        with self._lock:
            self._holds.remove(hold)
            if reply:
                self.usage += reply.usage
                self.unreported_tokens += used.total - reply.usage.total
                self.dollars = None if cost is None or self.dollars is None else self.dollars + cost

    def _hold(self, model_name: str, usage: Usage) -> Hold:
        if self.max_dollars is None:
            return Hold(usage, 0)
        cost = pricing.dollars(model_name, usage)
        if cost is None or self.dollars is None:
            raise BudgetError(
                f"a cap in dollars cannot be kept, as {model_name} has no known price; cap tokens instead"
            )
        return Hold(usage, cost)

    def _cap_passed_by(self, hold: Hold) -> str:
        holds = [*self._holds, hold]
        if self.max_tokens is not None and self.tokens + sum(one.usage.total for one in holds) > self.max_tokens:
            return f"{self.max_tokens:,} tokens"
        if self.max_dollars is not None and (self.dollars or 0) + sum(one.dollars for one in holds) > self.max_dollars:
            return f"${self.max_dollars:g}"
        return ""


class Metered:
    """A model whose calls are counted, and refused with `BudgetError` once a cap leaves no room."""

    def __init__(self, model: Model, budget: Budget) -> None:
        self.name, self.budget, self._model = model.name, budget, model

    async def complete(self, request: Request, on_delta: OnDelta | None = None) -> Reply:
        wanted = Usage(input_tokens=input_tokens(request), output_tokens=request.max_tokens)
        while (hold := self.budget.reserve(self.name, wanted)) is None:
            await anyio.sleep(0.02)  # the budget may be shared with other event loops, so there is no event to await
        allowed = request.model_copy(update={"max_tokens": hold.usage.output_tokens})
        reply = None
        try:
            with anyio.move_on_after(self.budget.seconds_left):
                reply = await self._model.complete(allowed, on_delta)
        finally:
            self.budget.settle(hold, self.name, reply)
        if reply is None:
            raise BudgetError(f"the cap of {self.budget.max_seconds:g} seconds is reached")
        if reply.stop == "cut_off" and allowed.max_tokens < request.max_tokens:
            raise BudgetError("the cap on tokens or dollars was reached in the middle of a reply")
        return reply


def _written(reply: Reply) -> str:
    return "".join(block.text or json.dumps(block.input) for block in reply.blocks)
