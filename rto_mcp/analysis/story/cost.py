"""The time and money that a stretch of a run took."""

from collections import defaultdict

from rto_mcp.core import pricing
from rto_mcp.core.trace import Step, Usage


class Cost:
    """From the user's message to the agent's last step, so the time that the user took to reply is left out."""

    def __init__(self, start: Step) -> None:
        self._start = self._end = start.time
        self._usage: dict[str, Usage] = defaultdict(Usage)

    def add(self, step: Step, model: str) -> None:
        """`model` stands in where the step names none."""
        if step.time and step.kind != "marker":
            self._end = step.time
        self._spend(step, model)

    def _spend(self, step: Step, model: str) -> None:
        if step.usage and step.usage.total:
            self._usage[step.model or model] += step.usage
        if not (inner := step.subagent):
            return
        if any(each.usage for each in inner.steps):
            for each in inner.steps:
                self._spend(each, inner.model or model)
        elif inner.usage.total:
            self._usage[inner.model or model] += inner.usage

    @property
    def seconds(self) -> float | None:
        if not (self._start and self._end):
            return None
        return round(max(0, self._end.timestamp() - self._start.timestamp()), 1)

    @property
    def tokens(self) -> int:
        return sum(usage.total for usage in self._usage.values())

    @property
    def dollars(self) -> float | None:
        prices = [pricing.dollars(model, usage) for model, usage in self._usage.items()]
        return None if not prices or None in prices else round(sum(filter(None, prices)), 4)
