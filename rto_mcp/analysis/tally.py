"""The counts that a result reports. They are kept in plain attributes, which are quick to update."""

from typing import Literal

from rto_mcp.analysis.facts import Action
from rto_mcp.core.findings import Stats
from rto_mcp.core.trace import Step, Trace


class StepCounter:
    def __init__(self) -> None:
        self.steps = self.tool_calls = self.tool_errors = self.turns = self.user_messages = self.subagents = 0
        self.reasoning: Literal["visible", "hidden", "none"] = "none"

    def add(self, step: Step, action: Action | None) -> None:
        kind = step.kind
        self.steps += 1
        if kind == "user":
            self.user_messages += 1
        elif kind != "marker" and (turn := step.turn) >= self.turns:
            self.turns = turn + 1
        if action:
            self.tool_calls += 1
            self.tool_errors += action.went_wrong
            self.subagents += step.subagent is not None
        elif kind == "thinking" and self.reasoning != "visible":
            self.reasoning = "visible" if step.text else "hidden"

    def stats(self, header: Trace) -> Stats:
        return Stats(**vars(self), tokens=header.total_tokens or header.usage.total)


Tally = StepCounter  # its name in 0.1.0
