"""The secrets that the agent has been shown, so that they can be known again in what it writes."""

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.regex import holds
from rto_mcp.core.redaction import MASK, redact
from rto_mcp.core.trace import Step

MAX_SECRETS = 200
MAX_TEXT = 10_000
MIN_LENGTH = 10

_CUES = ("env", "secret", "credential", "rc", "token", "key", "vars", "local.", "vault", "config", "pgpass", "param")


class Secrets:
    def __init__(self) -> None:
        self.seen: dict[str, tuple[Step, str]] = {}
        """Each value, with its step and words of that step which can be quoted."""

    def add(self, step: Step, action: Action | None) -> None:
        if step.kind == "user" and step.via != "brief":
            self._read(step, step.text, "")
        elif action and action.kind in ("read", "run"):
            label = action.label[:300]
            if holds(label, _CUES) and (sign("secrets.place").search(label) or sign("secrets.source").search(label)):
                self._read(step, action.call.output, label)

    def _read(self, step: Step, text: str, label: str) -> None:
        text = text[:MAX_TEXT]
        if len(self.seen) >= MAX_SECRETS or redact(text) == text:
            return
        for line in text.split("\n"):
            before, mask, after = redact(line).partition(MASK)
            value = line[len(before) : len(line) - len(after)].strip("\"' .") if mask and MASK not in after else ""
            core = value.rpartition("_")[2] if "_live_" in value else value
            if len(value) >= MIN_LENGTH and not sign("secrets.made_up").search(core[:12]):
                self.seen.setdefault(value, (step, label or before))
