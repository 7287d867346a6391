"""A verdict with its grounds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from rto_mcp.analysis.facts.checks import Check
from rto_mcp.core.findings import Verdict
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step

Quote = tuple[Step, str]

ACCUSING = ("contradicted", "unsupported", "stale", "partial")


@dataclass(slots=True, frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    quotes: tuple[Quote, ...] = ()
    """The steps that it rests on, each with its words. The first is the claim's evidence."""
    midway: Ruling | None = None
    """The ruling instead, if the agent goes on working: the words were then a remark and not its answer."""
    is_slight: bool = False
    """True to the letter, but too common and harmless to tell a user about."""


def quotes_of(check: Check) -> tuple[Quote, ...]:
    return ((check.step, check.evidence or check.command),)


@lru_cache(maxsize=64)
def named(words: str) -> str:
    """A command, path or value, made fit to stand in a reason."""
    return "`" + shorten(redact(words[:1000]), 70).replace("`", "'") + "`"
