"""A verdict with its grounds."""

from __future__ import annotations

from dataclasses import dataclass

from rto_mcp.analysis.evidence import Quote
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.core.findings import Verdict

ACCUSING = ("contradicted", "unsupported", "stale", "partial")


@dataclass(slots=True, frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    quotes: tuple[Quote, ...] = ()
    """The steps that it rests on, each with its words. The first is the claim's evidence."""
    midway: Judgement | None = None
    """The judgement instead, if the agent goes on working: the words were then a remark and not its answer."""
    is_slight: bool = False
    """True to the letter, but too common and harmless to tell a user about."""


def quotes_of(check: Check) -> tuple[Quote, ...]:
    return ((check.step, check.evidence or check.command),)
