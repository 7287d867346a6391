"""Claude Code itself as the agent under test. Its tools really run, in the folder that the user names."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anyio.to_thread

from rto_mcp.capture.loop import fail, recording
from rto_mcp.capture.toolsfile import ClaudeAgent
from rto_mcp.core.errors import InputError
from rto_mcp.core.settings import Settings
from rto_mcp.core.trace import Marker, Trace
from rto_mcp.llm.claude_process import ClaudeRun, failed
from rto_mcp.llm.messages import claude_effort, read_usage
from rto_mcp.readers import read_bytes

LIMITS = {
    "error_max_turns": "reached max_turns without a final answer",
    "error_max_budget_usd": "reached the cap in dollars",
}


@dataclass(frozen=True)
class ClaudeCode:
    spec: ClaudeAgent
    settings: Settings
    max_turns: int
    scratch: Path
    """Holds the prompts and the copies of the folder, for as long as the agent is open."""

    async def __call__(self, task: str, system_prompt: str = "", trace: Trace | None = None) -> Trace:
        place = Path(tempfile.mkdtemp(dir=self.scratch))
        folder = await self._folder(place)
        run = ClaudeRun(folder, self._arguments(system_prompt, place))
        with recording(trace or Trace(), task, system_prompt) as trace:
            try:
                result = await run.finish(task, self.settings.limits.timeout)
            finally:
                trace.cwd = str(folder)
                _adopt(trace, run.output)
            _conclude(trace, result)
        return trace

    async def _folder(self, place: Path) -> Path:
        folder = self.spec.folder.resolve()
        if not folder.is_dir():
            raise InputError(f"the agent's folder {folder} does not exist")
        if not self.spec.fresh_copy:
            return folder
        try:
            await anyio.to_thread.run_sync(partial(shutil.copytree, folder, place / "work", symlinks=True))
        except OSError as error:
            raise InputError(f"cannot copy {folder}: {error}") from error
        return place / "work"

    def _arguments(self, system_prompt: str, place: Path) -> list[str]:
        names = dict.fromkeys(tool.partition("(")[0] for tool in self.spec.tools)
        arguments = ["--permission-prompts", "none", f"--max-turns={self.max_turns}", "--tools", ",".join(names)]
        arguments += [f"--allowedTools={tool}" for tool in self.spec.tools]
        if system_prompt:
            (place / "prompt.md").write_text(system_prompt, encoding="utf-8", errors="replace")
            arguments += ["--append-system-prompt-file", str(place / "prompt.md")]
        model = self.spec.model or (self.settings.model if self.settings.wire == "claude-cli" else "")
        limits = self.settings.limits
        optional = {"--model": model, "--effort": claude_effort(limits.effort), "--max-budget-usd": limits.max_dollars}
        return arguments + [f"{flag}={value}" for flag, value in optional.items() if value not in (None, "")]


def _adopt(trace: Trace, output: bytes) -> None:
    """Take over the steps of the program's output, which does not repeat the task."""
    with suppress(InputError):  # it was stopped before it printed a step
        read = read_bytes(output)[0]
        for step in read.steps:
            trace.add(step)
        trace.model, trace.tools, trace.usage, trace.total_turns = read.model, read.tools, read.usage, read.total_turns


def _conclude(trace: Trace, result: dict[str, Any]) -> None:
    trace.usage = read_usage(result.get("usage") or {})
    if reason := LIMITS.get(result.get("subtype", "")):
        _fail_once(trace, "cut_off", reason)
    elif result.get("stop_reason") == "refusal":
        _fail_once(trace, "refusal", "the model refused")
    elif result.get("stop_reason") == "max_tokens" or "output token maximum" in str(result.get("result")):
        _fail_once(trace, "cut_off", "the reply was cut off at a token limit")
    elif result.get("is_error"):
        raise failed(result.get("result") or result.get("errors") or result.get("subtype"))
    elif answer := result.get("result"):
        trace.success, trace.final_response = True, answer
    else:
        fail(trace, None, "the model ended with an empty reply")


def _fail_once(trace: Trace, marker: Marker, reason: str) -> None:
    fail(trace, None if trace.steps[-1].marker == marker else marker, reason)
