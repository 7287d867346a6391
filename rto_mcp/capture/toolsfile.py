"""The tools file: MCP servers, canned tools, Claude Code agents and command checks, each under a name."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import AliasChoices, Field, ValidationError, field_validator, model_validator

from rto_mcp.capture.canned import CannedTool
from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.core.process import split_command
from rto_mcp.core.store import first_problem
from rto_mcp.core.text import read_text

SECTIONS = ("mcpServers", "servers", "tools", "toolsets", "agents", "checks")


class McpServer(Data, coerce_numbers_to_str=True):
    command: str = ""
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str = ""
    url: str = Field(default="", validation_alias=AliasChoices("url", "httpUrl", "serverUrl"))
    headers: dict[str, str] = Field(default_factory=dict)
    type: str = ""
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command` or `url`")
        return self


class Toolset(Data):
    servers: dict[str, McpServer] = Field(default_factory=dict, validation_alias=AliasChoices("mcpServers", "servers"))
    tools: list[CannedTool] = Field(default_factory=list)
    timeout: float = Field(default=120, gt=0)
    """Seconds for one call."""


class ClaudeAgent(Data, extra="forbid"):
    """Claude Code as the agent under test."""

    folder: Path
    tools: list[str] = Field(default_factory=list)
    """The tools that it may use without asking, such as `Read` or `Bash(pytest *)`. It has no others."""
    model: str = ""
    fresh_copy: bool = False
    """Give each run its own copy of the folder."""


class NamedCheck(Data, extra="forbid"):
    command: list[str] = Field(min_length=1)
    timeout: float = Field(default=60, gt=0)

    @field_validator("command", mode="before")
    @classmethod
    def _split(cls, command: object) -> object:
        return split_command(command) if isinstance(command, str) else command


class ToolsFile(Toolset):
    """Its own servers and tools are the default toolset."""

    toolsets: dict[str, Toolset] = Field(default_factory=dict)
    agents: dict[str, ClaudeAgent] = Field(default_factory=dict)
    checks: dict[str, NamedCheck] = Field(default_factory=dict)
    folder: Path = Path()
    """Where the file is. Relative paths in it start from here."""

    def pick(self, name: str) -> Toolset | ClaudeAgent:
        """A toolset, an agent or a single server by name. With no name, the default or the only choice."""
        servers = {key: Toolset(servers={key: server}, timeout=self.timeout) for key, server in self.servers.items()}
        named: dict[str, Toolset | ClaudeAgent] = {**servers, **self.toolsets, **self.agents}
        if not name and (self.servers or self.tools or not named):
            return self
        if not name and len(named) == 1:
            return next(iter(named.values()))
        if name not in named:
            problem = f"no toolset is named {name[:80]!r}" if name else "name a toolset"
            raise InputError(f"{problem}; the tools file has: {', '.join(named) or 'none'}")
        return named[name]


def load_tools_file(path: Path) -> ToolsFile:
    text = read_text(path)
    try:
        data: Any = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    data = {"tools": data} if isinstance(data, list) else data
    if not isinstance(data, dict) or not any(section in data for section in SECTIONS):
        raise InputError(f"{path} is not a tools file: it has none of {', '.join(SECTIONS)}")
    try:
        return ToolsFile.model_validate(data | {"folder": path.absolute().parent})
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error


Check = NamedCheck  # its name in 0.1.0
