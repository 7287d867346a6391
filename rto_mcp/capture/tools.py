"""What an agent's tools look like to the loop, and tools that are a Python function."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any, Protocol

from pydantic import Field, ValidationError

from rto_mcp.capture.printing import recorded_stdout
from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.core.store import first_problem
from rto_mcp.core.sync import run_detached
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Fault
from rto_mcp.llm.base import Tool

Executor = Callable[[str, dict[str, Any]], Any]
"""Takes a tool's name and input, and returns its result. It may be async."""

ERROR_OPENINGS = ("error:", "error -", "error executing", "exception:", "failed:", "traceback (most recent call last)")


class ToolReply(Data):
    """What a call gave. `text` goes back to the model."""

    text: str
    error: str | None = None
    fault: Fault | None = None
    notes: list[str] = Field(default_factory=list)
    """What the tool did besides, each as the end of a sentence that starts with its name."""

    @classmethod
    def failure(cls, error: str, fault: Fault | None = None) -> "ToolReply":
        return cls(text=f"Error: {error}", error=error, fault=fault)

    @classmethod
    def of(cls, value: object) -> "ToolReply":
        """A returned value, which may itself report an error."""
        text = as_text(value)
        return cls(text=text, error=text if _reports_error(text) else None)


class Toolbox(Protocol):
    tools: list[Tool]

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolReply: ...


class FunctionTools:
    """A plain executor runs in a thread, so that calls overlap and can time out. `inline` keeps it on this one."""

    def __init__(
        self, tools: Iterable[Mapping[str, Any] | Tool] | None, executor: Executor | None, inline: bool = False
    ) -> None:
        self.tools = [tool if isinstance(tool, Tool) else read_tool(tool) for tool in tools or ()]
        self._executor, self._inline = executor, inline

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolReply:
        if self._executor is None:
            return ToolReply.failure(f"{name} was not run, because no tool executor was given", "cancelled")
        with recorded_stdout() as printed:
            try:
                value = await self._run(self._executor, name, deepcopy(arguments))
            except (Exception, SystemExit) as error:
                outcome = ToolReply.failure(f"{type(error).__name__}: {error}")
            else:
                outcome = ToolReply.of(value)
                if not isinstance(value, str):
                    outcome.notes.append(f"returned {type(value).__name__}, not a string")
        if printed:
            outcome.notes.append(f"printed: {shorten(''.join(printed), 2000)}")
        return outcome

    async def _run(self, executor: Executor, name: str, arguments: dict[str, Any]) -> object:
        if self._inline or inspect.iscoroutinefunction(executor):
            value = executor(name, arguments)
        else:
            value = await run_detached(executor, name, arguments)
        return await value if inspect.isawaitable(value) else value


class Toolboxes:
    """Several toolboxes as one."""

    def __init__(self, boxes: Iterable[Toolbox]) -> None:
        self.tools: list[Tool] = []
        self._owners: dict[str, Toolbox] = {}
        for box in boxes:
            for tool in box.tools:
                if tool.name in self._owners:
                    raise InputError(f"two tools are named {tool.name}; rename one")
                self.tools.append(tool)
                self._owners[tool.name] = box

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolReply:
        if name not in self._owners:
            return ToolReply.failure(f"there is no tool named {name}", "unknown_tool")
        return await self._owners[name].call(name, arguments)


def read_tool(spec: Mapping[str, Any]) -> Tool:
    """A definition in Anthropic's, OpenAI's or MCP's shape."""
    if not isinstance(spec, Mapping) or not isinstance(spec := spec.get("function", spec), Mapping):
        raise InputError("a tool is an object with `name`, `description` and `input_schema`")
    schema = spec.get("input_schema") or spec.get("inputSchema") or spec.get("parameters")
    fields = {"name": spec.get("name"), "description": spec.get("description") or ""}
    try:
        return Tool.model_validate(fields | ({"input_schema": schema} if schema else {}))
    except ValidationError as error:
        raise InputError(f"a tool's definition is not valid: {first_problem(error)}") from error


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError):
        return repr(value)


def _reports_error(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(text), dict):
            failed = data.get("success") is False or data.get("ok") is False or data.get("status") == "error"
            return failed or bool(data.get("error"))
    return text.lstrip()[:40].lower().startswith(ERROR_OPENINGS)


Outcome = ToolReply  # its name in 0.1.0
