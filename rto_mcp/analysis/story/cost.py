"""The time and money that a stretch of a run took."""

from collections import defaultdict
from operator import add

from rto_mcp.core import pricing
from rto_mcp.core.trace import Step, Usage


class TurnCost:
    """From the user's message to the agent's last step, so the time that the user took to reply is left out."""

    def __init__(self, start: Step) -> None:
        self._start = self._end = start.time
        self._counts: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
        """For each model, the fields of its `Usage`. Plain numbers are much quicker to add."""

    def add(self, step: Step, model: str) -> None:
        """`model` stands in where the step names none."""
        if step.time and step.kind != "marker":
            self._end = step.time
        if step.usage or step.subagent:
            self._spend(step, model)

    def _spend(self, step: Step, model: str) -> None:
        if step.usage:
            self._count(step.model or model, step.usage)
        if not (inner := step.subagent):
            return
        if any(each.usage for each in inner.steps):
            for each in inner.steps:
                self._spend(each, inner.model or model)
        else:
            self._count(inner.model or model, inner.usage)

    def _count(self, model: str, usage: Usage) -> None:
        if any(counts := vars(usage).values()):
            self._counts[model] = list(map(add, self._counts[model], counts))

    @property
    def seconds(self) -> float | None:
        if not (self._start and self._end):
            return None
        return round(max(0, self._end.timestamp() - self._start.timestamp()), 1)

    @property
    def tokens(self) -> int:
        return sum(map(sum, self._counts.values()))

    @property
    def dollars(self) -> float | None:
        used = {model: dict(zip(Usage.model_fields, each, strict=True)) for model, each in self._counts.items()}
        prices = [pricing.dollars(model, Usage(**fields)) for model, fields in used.items()]
        return None if not prices or None in prices else round(sum(filter(None, prices)), 4)
