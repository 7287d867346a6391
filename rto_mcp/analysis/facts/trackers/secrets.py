"""The secrets that the agent has been shown, so that they can be known again in what it writes."""

from itertools import islice

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.redaction import find_secrets
from rto_mcp.core.trace import Step

MAX_SECRETS = 200
MAX_TEXT = 10_000
MAX_MESSAGE = 2000
MIN_LENGTH = 10

_BARE = Regex(r"[\w+/-]+=*\s*")


class Secrets:
    def __init__(self) -> None:
        self.seen: dict[str, tuple[Step, str]] = {}
        """Each value, with its step and words of that step which can be quoted."""

    def add(self, step: Step, action: Action | None) -> None:
        if step.kind == "user":
            message = "" if step.via == "brief" else step.text[:MAX_MESSAGE]
            for told in islice(sign("secrets.told").finditer(message), MAX_SECRETS - len(self.seen)):
                self.seen[told[1]] = step, told[0].removesuffix(told[1])
            self._read(step, message, step.text)
        elif action and action.kind in ("read", "run") and _is_source(action):
            output = action.call.output[:MAX_TEXT]
            self._read(step, f"secret={output}" if _BARE.fullmatch(output) else output, action.label)

    def _read(self, step: Step, text: str, words: str) -> None:
        for secret in find_secrets(text)[: MAX_SECRETS - len(self.seen)]:
            if len(secret.value) >= MIN_LENGTH and secret.confidence != "possible":
                self.seen.setdefault(secret.value, (step, words))


def _is_source(action: Action) -> bool:
    label = (action.script or action.path)[:300]
    if len(action.call.output) > 3 * MAX_TEXT:
        return False
    return bool(sign("secrets.place").search(label) or sign("secrets.source").search(action.script[:300]))
