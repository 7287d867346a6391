"""Run the user's own `claude -p`, with nothing of rto loaded inside it."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rto_mcp.core.errors import InputError, ModelError
from rto_mcp.core.process import Child
from rto_mcp.core.providers import ANTHROPIC, PROVIDERS
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import decode, shorten

# --safe-mode keeps the sign-in but loads no plugin, hook or CLAUDE.md, and an unsaved session stays out of scans.
FLAGS = (
    *("-p", "--safe-mode", "--no-session-persistence", "--strict-mcp-config", "--disable-slash-commands"),
    *("--thinking-display", "summarized", "--output-format", "stream-json", "--verbose"),
)
WITHHELD = {"RTO_API_KEY", "RTO_TOKEN", "CLAUDECODE"} | {
    name for provider in PROVIDERS.values() if provider is not ANTHROPIC for name in provider.key_variables
}


class ClaudeRun:
    """One run of the program. `output` holds what it printed, even if it was stopped."""

    def __init__(self, folder: Path, arguments: Sequence[str], variables: dict[str, str] | None = None) -> None:
        self._folder, self._arguments, self._variables = folder, arguments, variables or {}
        self._child = Child([])

    @property
    def output(self) -> bytes:
        return self._child.stdout

    def events(self) -> list[dict[str, Any]]:
        events = []
        for line in self.output.split(b"\n"):
            with suppress(ValueError):
                data = json.loads(line)
                events += [event for event in (data if isinstance(data, list) else [data]) if isinstance(event, dict)]
        return events

    async def finish(self, prompt: str, seconds: float) -> dict[str, Any]:
        """Run it to its end and return its `result` event."""
        if not (program := shutil.which("claude")):
            raise InputError("`claude` is not on PATH; install Claude Code and sign in, or choose another provider")
        env = {name: value for name, value in os.environ.items() if name not in WITHHELD}
        env |= {"RTO_NESTED": "1", **self._variables}
        self._child = Child([program, *FLAGS, *self._arguments], self._folder, env)
        try:
            status = await self._child.run(prompt.encode("utf-8", "replace"), seconds)
        except TimeoutError:
            raise ModelError(f"claude did not finish within {seconds:g} seconds; RTO_TIMEOUT sets the limit") from None
        except InputError as error:
            raise ModelError(str(error)) from error
        if results := [event for event in self.events() if event.get("type") == "result"]:
            return results[-1]
        raise failed(decode(self._child.stderr) or f"it exited with status {status} and no result")


def failed(detail: object) -> ModelError:
    text = str(detail)
    if len(key := os.environ.get("ANTHROPIC_API_KEY", "")) >= 8:
        text = text.replace(key, "[secret]")
    return ModelError(f"claude failed: {shorten(redact(text), 400)}; check that `claude -p hello` works")
