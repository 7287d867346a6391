"""The time and money that a stretch of a run took."""

from rto_mcp.core import pricing
from rto_mcp.core.trace import Step, Usage


class Cost:
    """From the user's message to the agent's last step, so the time that the user took to reply is left out."""

    def __init__(self, start: Step) -> None:
        self._start = self._end = start.time
        self._usage: dict[str, list[Usage]] = {}

    def add(self, step: Step, model: str) -> None:
        if step.time and step.kind != "marker":
            self._end = step.time
        if step.usage:
            self._usage.setdefault(model, []).append(step.usage)
        if step.subagent and step.subagent.usage.total:
            self._usage.setdefault(step.subagent.model or model, []).append(step.subagent.usage)

    @property
    def seconds(self) -> float | None:
        if not (self._start and self._end):
            return None
        return round(max(0, self._end.timestamp() - self._start.timestamp()), 1)

    @property
    def tokens(self) -> int:
        return sum(usage.total for replies in self._usage.values() for usage in replies)

    @property
    def dollars(self) -> float | None:
        prices = [pricing.dollars(model, sum(replies, Usage())) for model, replies in self._usage.items()]
        return None if not prices or None in prices else round(sum(filter(None, prices)), 4)
