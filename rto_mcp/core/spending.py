"""What model calls may cost, and what they did cost."""

from __future__ import annotations

from operator import attrgetter
from typing import TYPE_CHECKING

from pydantic import AliasChoices, Field

from rto_mcp.core.model import Data, Positional
from rto_mcp.core.text import count
from rto_mcp.core.trace import Usage


class Caps(Positional):
    """None is no cap."""

    max_calls: int | None = Field(default=None, ge=0, validation_alias=AliasChoices("max_calls", "calls"))
    max_tokens: int | None = Field(default=None, ge=0, validation_alias=AliasChoices("max_tokens", "tokens"))
    max_dollars: float | None = Field(default=None, ge=0)
    max_seconds: float | None = Field(default=None, ge=0, validation_alias=AliasChoices("max_seconds", "seconds"))

    if not TYPE_CHECKING:  # their names in 0.1.0
        calls, tokens, seconds = (property(attrgetter(f"max_{name}")) for name in ("calls", "tokens", "seconds"))


class Cost(Data):
    calls: int = 0
    """Every attempt, whatever came of it."""
    usage: Usage = Field(default_factory=Usage)
    """As the providers reported it."""
    tokens: int = 0
    """As counted against the cap: `usage`, and an estimate for the `estimated_calls`."""
    dollars: float | None = 0.0
    """The price of `tokens`. None when a model has no known price."""
    estimated_calls: int = 0
    """Calls whose usage was not reported, or not in full. One whose reply was lost counts at the most it could cost."""
    estimated_dollars: float = 0.0
    """The part of `dollars` that is an estimate."""

    @property
    def estimated_tokens(self) -> int:
        return self.tokens - self.usage.total

    def __add__(self, other: Cost) -> Cost:
        return Cost(
            calls=self.calls + other.calls,
            usage=self.usage + other.usage,
            tokens=self.tokens + other.tokens,
            dollars=None if self.dollars is None or other.dollars is None else self.dollars + other.dollars,
            estimated_calls=self.estimated_calls + other.estimated_calls,
            estimated_dollars=self.estimated_dollars + other.estimated_dollars,
        )

    def describe(self) -> str:
        """`3 calls, 1,200 tokens, $0.0042`, and then how much of that is an estimate."""
        whole = f"{count(self.calls, 'call')}, {count(self.tokens, 'token')}, {money(self.dollars)}"
        if not self.estimated_tokens:
            return whole
        part = count(self.estimated_tokens, "token") + (f" and {money(self.estimated_dollars)}" if self.dollars else "")
        calls = count(self.estimated_calls, "call") if self.estimated_calls else "calls"
        return f"{whole}, including an estimate of {part} for {calls} whose usage was not reported"


def money(dollars: float | None) -> str:
    return "price unknown" if dollars is None else f"${dollars:,.2f}" if dollars >= 0.1 else f"${dollars:.4f}"
