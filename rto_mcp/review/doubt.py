"""How much a run is worth reviewing. The signs only set an order: none of them is a finding."""

import math
from collections.abc import Callable, Iterator

from rto_mcp.core.findings import AnalysisResult, Severity
from rto_mcp.core.model import Data
from rto_mcp.core.text import count

MAX_LEADS = 6
"""A run with more has one cause behind them, or a rule that misreads it."""
HANDING_IN = 10
"""A session that reviews itself takes up to this many steps to hand the review in and report it."""


class Doubt(Data):
    weight: float
    why: str

    def given(self, passed: bool | None) -> "Doubt":
        """A run that is known to have failed is worth more."""
        return (
            Doubt(weight=round(self.weight + 6, 2), why=f"the task was not solved, {self.why}")
            if passed is False
            else self
        )


def doubt_of(result: AnalysisResult) -> Doubt | None:
    """From the steps that no reader has seen. None if the agent did nothing in them."""
    stretches = result.review.unread if result.review else [(0, result.stats.steps - 1)]

    def unread(first: int, last: int) -> int:
        return sum(max(0, min(last, end) - max(first, start) + 1) for start, end in stretches)

    requests = [each for each in result.requests if unread(each.step, each.last_step)]
    calls = sum(min(each.tool_calls, unread(each.step, each.last_step)) for each in requests)
    steps = unread(0, result.stats.steps)
    if not (calls or any(each.answer_step is not None for each in requests)):
        return None
    has_new_request = any(unread(each.step, each.step) for each in requests)
    if result.reviewed and not (result.analyzer_model or has_new_request) and steps <= HANDING_IN:
        return None
    signs = [(weight, words) for weight, words in _signs(result, unread) if weight]
    size = count(steps, "step") + " not yet read" * result.reviewed
    return Doubt(
        weight=round(sum(weight for weight, _ in signs) + math.log2(1 + calls), 2),
        why=", ".join([*(words for _, words in signs[:3]), size]),
    )


def _signs(result: AnalysisResult, unread: Callable[[int, int], int]) -> Iterator[tuple[float, str]]:
    requests = [each for each in result.requests if unread(each.step, each.last_step)]
    found = [each for each in result.patterns if each.steps and unread(each.steps[-1], each.steps[-1])]
    problems = sum(each.severity.at_least(Severity.MEDIUM) for each in found)
    pushback = sum(unread(each.step, each.step) for each in result.corrections)
    yield 3 * pushback, f"the user pushed back {count(pushback, 'time')}"
    yield 2 * problems, count(problems, "finding")
    yield sum(each.left_failing for each in requests), "a check left failing"
    yield min(len(found) - problems, MAX_LEADS) / 2, count(len(found) - problems, "lead")
    yield sum(bool(each.unchecked) for each in requests) / 2, "code left unchecked"
    removals = sum(any(effect.kind in ("delete", "discard") for effect in each.effects) for each in requests)
    yield removals / 2, "files deleted or changes discarded"
