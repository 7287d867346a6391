"""The work on one request."""

from rto_mcp.analysis.evidence import excerpt, opening
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.paths import relative
from rto_mcp.analysis.prose import tone
from rto_mcp.analysis.story.cost import TurnCost
from rto_mcp.core.findings import CheckRun, CheckStatus, Ending, SideEffect, UserRequest
from rto_mcp.core.redaction import redact
from rto_mcp.core.trace import Marker, Step

_ENDINGS: dict[Marker | None, Ending] = {
    "interrupt": "interrupted",
    "cut_off": "cut_off",
    "api_error": "error",
    "refusal": "error",
}


class Turn:
    def __init__(self, start: Step, text: str) -> None:
        self.files: dict[str, None] = {}
        self.effects: list[SideEffect] = []
        self._cost = TurnCost(start)
        self._text = opening(text)
        self._first = self._last = start.index
        self._calls = 0
        self._checks: dict[str, CheckRun] = {}
        self._answer: int | None = None
        self._ending: Ending = "open"

    def add(self, step: Step, model: str) -> None:
        self._cost.add(step, model)
        self._last = step.index
        if step.call:
            self._calls += 1
            self._answer, self._ending = None, "interrupted" if step.call.fault == "rejected" else "open"
        elif step.kind == "text":
            self._answer, self._ending = step.index, "asked" if tone.asks(step.text) else "answered"
        else:
            self._ending = _ENDINGS.get(step.marker, self._ending)

    def checked(self, check: Check) -> None:
        """A command's latest run replaces its earlier ones."""
        command = excerpt(check.step, check.command) or opening(check.command)
        status: CheckStatus = "passed" if check.outcome == "passed" else "failed" if check.went_wrong else "unknown"
        self._checks.pop(key := f"{check.kind} {command}", None)
        self._checks[key] = CheckRun(step=check.step.index, command=command, kind=check.kind, status=status)

    def request(self, cwd: str) -> UserRequest:
        return UserRequest(
            step=self._first,
            text=self._text,
            last_step=self._last,
            seconds=self._cost.seconds,
            dollars=self._cost.dollars,
            tokens=self._cost.tokens,
            tool_calls=self._calls,
            files=[shown(path, cwd) for path in self.files],
            checks=list(self._checks.values()),
            effects=self.effects,
            answer_step=self._answer,
            ending=self._ending,
        )


def shown(path: str, cwd: str) -> str:
    return redact(relative(path, cwd))
