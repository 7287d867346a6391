"""The user's own code, as the agent or as a check: a Python function, or a command."""

import inspect
import json
import os
import subprocess
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from rto_mcp import readers
from rto_mcp.core.errors import InputError, ModelError, RtoError
from rto_mcp.core.process import Child, split_command
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import decode, shorten
from rto_mcp.core.trace import Step, Trace

Agent = Callable[[str, str, Path | None], Awaitable[Trace]]
"""Takes the prompt, the task and the folder to work in. Raises `ModelError` for a failure that is not the prompt's."""


@dataclass(frozen=True)
class Program:
    """A program and its arguments. No shell reads them."""

    words: Sequence[str]
    timeout: float = 600
    folder: Path | None = None
    """Where it runs when the task has no folder."""

    @classmethod
    def parse(cls, command: str | Sequence[str], base: Path, timeout: float = 600) -> "Program":
        """A word that names a script under `base` becomes its full path, as a task's folder is elsewhere."""
        words = split_command(command) if isinstance(command, str) else list(command)
        if not words:
            raise InputError("a command is empty")
        return cls([*(_located(word, base) for word in words[:2]), *words[2:]], timeout, base)

    async def run(self, given: bytes, folder: Path | None, **variables: str) -> subprocess.CompletedProcess[bytes]:
        """Raises `TimeoutError`. Whatever the program started ends with it."""
        child = Child(self.words, folder or self.folder, os.environ | variables)
        status = await child.run(given, self.timeout)
        return subprocess.CompletedProcess(self.words, status, child.stdout, child.stderr)


def command_agent(command: Program) -> Agent:
    """The command reads `{"prompt", "task"}` from stdin, and prints a trace or just its answer."""

    async def agent(prompt: str, task: str, folder: Path | None) -> Trace:
        try:
            done = await command.run(json.dumps({"prompt": prompt, "task": task}).encode(), folder)
        except TimeoutError:
            raise ModelError(f"the agent did not end within {command.timeout:g} seconds") from None
        if done.returncode:
            raise ModelError(f"the agent ended with status {done.returncode}: {_last_words(done)}")
        return _as_trace(decode(done.stdout), prompt, task)

    return agent


def function_agent(function: Callable[..., Any]) -> Agent:
    """`function(prompt, task)` returns a trace, its path or its content, or just the answer."""

    async def agent(prompt: str, task: str, folder: Path | None) -> Trace:
        try:
            value = await _call(function, prompt, task, folder=folder)
        except RtoError:
            raise
        except Exception as error:
            raise ModelError(f"the agent raised {type(error).__name__}: {error}") from error
        return _as_trace(value, prompt, task)

    return agent


async def command_failure(command: Program, trace: Trace, folder: Path | None) -> str:
    """The command reads the reply from stdin, and passes the run by ending with status 0."""
    with tempfile.TemporaryDirectory(prefix="rto-check-") as scratch:
        saved = Path(scratch, "trace.json")
        saved.write_text(json.dumps(trace.model_dump(mode="json")), encoding="utf-8")
        reply = (trace.final_response or "").encode("utf-8", "replace")
        try:
            done = await command.run(reply, folder, RTO_TRACE=str(saved))
        except TimeoutError:
            return f"The check did not end within {command.timeout:g} seconds."
    return f"The check ended with status {done.returncode}: {_last_words(done)}" if done.returncode else ""


async def function_score(function: Callable[..., Any], trace: Trace, folder: Path | None) -> tuple[float, str]:
    """`function(trace)` returns whether the run passed or a share from 0 to 1, alone or with a reason."""
    name = getattr(function, "__name__", "check")
    try:
        value = await _call(function, trace, folder=folder)
    except AssertionError as error:
        value = (False, str(error))
    except Exception as error:
        raise InputError(f"the check {name} raised {type(error).__name__}: {error}") from error
    share, reason = value if isinstance(value, tuple) and len(value) == 2 else (value, "")
    if not isinstance(share, int | float) or not 0 <= share <= 1:
        raise InputError(f"the check {name} must return True, False or 0 to 1, not {shorten(repr(share), 60)}")
    return float(share), "" if share == 1 else str(reason) or f"The check {name} gave {share}."


async def _call(function: Callable[..., Any], *arguments: Any, folder: Path | None) -> Any:
    """A plain function runs in a thread. It gets the task's folder if it has a parameter of that name."""
    if "folder" in inspect.signature(function).parameters:
        function = partial(function, folder=folder)
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    value = await anyio.to_thread.run_sync(function, *arguments, abandon_on_cancel=True)
    return await value if inspect.isawaitable(value) else value


def _as_trace(value: object, prompt: str, task: str) -> Trace:
    if isinstance(value, Trace):
        trace = value.model_copy()
    elif isinstance(value, str):
        trace = _from_text(value, task)
    else:
        trace = (readers.read_file(value) if isinstance(value, Path) else readers.read_data(value, "the agent"))[-1]
    trace.task, trace.system_prompt = trace.task or task, trace.system_prompt or prompt
    if trace.steps and trace.steps[-1].marker == "api_error":
        raise ModelError(f"the agent's run ended in an error of its model: {shorten(trace.steps[-1].text, 200)}")
    return trace


def _from_text(text: str, task: str) -> Trace:
    if text.lstrip().startswith(("{", "[")):
        with suppress(InputError):  # JSON that is no trace is an answer
            return readers.read_bytes(text.encode("utf-8", "replace"), "the agent")[-1]
    steps = [Step(kind="user", text=task), Step(kind="text", text=text, index=1)]
    return Trace(steps=steps, final_response=text.strip(), success=True, total_turns=1)


def _located(word: str, base: Path) -> str:
    is_script = word.endswith((".py", ".sh", ".js")) or word.startswith("./")
    return str(base.resolve() / word) if is_script and os.path.isfile(base / word) else word  # noqa: PTH113


def _last_words(done: subprocess.CompletedProcess[bytes]) -> str:
    output = redact(decode(done.stdout) + decode(done.stderr))
    return shorten(output[-400:], 400) or "it printed nothing"


Command = Program  # its name in 0.1.0
