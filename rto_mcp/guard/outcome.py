"""What the guard has decided, whatever the client."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from rto_mcp.core.findings import Pattern
from rto_mcp.guard.journal import Action


@dataclass(frozen=True)
class GuardAnswer:
    findings: list[Pattern] = field(default_factory=list)
    reason: str = ""
    """For the log: what was found, or why nothing is said."""
    action: Action = "silent"
    for_agent: str = ""
    for_user: str = ""
    causes: tuple[str, ...] = ()
    """The names of what made it speak, other than the rules of `findings`."""

    def as_warning(self) -> GuardAnswer:
        """The same in the mode `warn`: the user hears of it, and the agent is left alone."""
        if self.action in ("silent", "warn"):
            return self
        if self.action == "pushback":
            return GuardAnswer(reason="the mode is warn")
        return replace(self, action="warn", for_agent="", for_user=self.for_user or f"rto: {self.reason}")

    def telling(self, words: str, findings: list[Pattern]) -> GuardAnswer:
        """With something more for the user."""
        if self.action == "silent":
            return GuardAnswer(findings, words, "warn", for_user=words)
        return replace(self, findings=self.findings + findings, for_user=f"{words} {self.for_user}".strip())
