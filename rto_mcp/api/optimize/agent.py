"""The agent whose prompt is under test, and the model that rewrites and judges."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rto_mcp import llm
from rto_mcp.capture.agents import open_agent
from rto_mcp.capture.loop import run_agent
from rto_mcp.capture.tools import FunctionTools
from rto_mcp.capture.toolsfile import ClaudeAgent, McpServer, ToolsFile, load_tools_file
from rto_mcp.core.errors import ModelError
from rto_mcp.core.providers import PROVIDERS
from rto_mcp.core.settings import Settings
from rto_mcp.core.trace import Trace
from rto_mcp.llm.base import Model
from rto_mcp.llm.budget import Budget, Metered
from rto_mcp.optimize import programs
from rto_mcp.optimize.checks import load_function
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.evaluator import metered
from rto_mcp.optimize.programs import Agent, Program


@dataclass(frozen=True)
class Subject:
    """The agent is `own` if that is given, else the model with `toolbox`, else what the tools file names."""

    settings: Settings
    tools: ToolsFile = field(default_factory=ToolsFile)
    toolset: str = ""
    own: Program | Callable[..., Any] | None = None
    toolbox: FunctionTools | None = None
    model: Model | None = None
    """Stands in for the one that the settings name."""

    @classmethod
    def named(cls, settings: Settings, tools_file: Path | None, toolset: str = "", agent: str = "") -> "Subject":
        """`agent` is a command or `FILE.py:FUNCTION`. It must never come from a client."""
        tools = load_tools_file(tools_file) if tools_file else ToolsFile()
        if not agent:
            return cls(settings, tools, toolset)
        if re.fullmatch(r"\S+:[A-Za-z_]\w*", agent):
            return cls(settings, tools, own=load_function(agent, Path.cwd()))
        return cls(settings, tools, own=Program.parse(agent, Path.cwd(), settings.limits.timeout))

    @property
    def has_model(self) -> bool:
        return self.model is not None or self.settings.has_model

    @property
    def needs_model(self) -> bool:
        """Whether the agent is our own loop."""
        return self.own is None and not isinstance(self.tools.pick(self.toolset), ClaudeAgent)

    @property
    def identity(self) -> list[object]:
        """What has to be the same for earlier runs to count."""
        own = self.own.words if isinstance(self.own, Program) else self.own
        toolbox = self.toolbox and self.toolbox.tools
        return [self.settings.model, self.settings.base_url, self.tools, self.toolset, own, toolbox]

    @property
    def checks(self) -> dict[str, Program]:
        folder = self.tools.folder
        return {name: Program.parse(each.command, folder, each.timeout) for name, each in self.tools.checks.items()}

    def connect(self, budget: Budget) -> Model | None:
        """The settings' caps are already part of `budget`."""
        if not self.has_model:
            return None
        return Metered(self.model, budget) if self.model else llm.connect(self.settings, budget)

    @asynccontextmanager
    async def agent(self, model: Model | None, budget: Budget, config: LoopConfig) -> AsyncIterator[Agent]:
        """With an outside agent, a run counts as one call."""
        prices = self.settings.limits.prices
        if own := self.own:
            agent = programs.command_agent(own) if isinstance(own, Program) else programs.function_agent(own)
            yield metered(self.keyless(agent), budget, "your agent", prices)
            return
        sizes = (config.max_turns, config.max_tokens)
        async with open_agent(self.settings, model, self._chosen(), "", *sizes) as shared:

            async def run(prompt: str, task: str, folder: Path | None) -> Trace:
                if self.toolbox and model:
                    return await run_agent(model, task, prompt, self.toolbox, *sizes)
                if folder is None:
                    return await shared(task, prompt)
                async with open_agent(self.settings, model, self._chosen(folder), "", *sizes) as placed:
                    return await placed(task, prompt)

            yield self.keyless(run if self.needs_model else metered(run, budget, PROVIDERS["anthropic"].model, prices))

    def keyless(self, agent: Agent) -> Agent:
        """A tool or an agent that prints its environment must not put the key in the journal."""

        async def run(prompt: str, task: str, folder: Path | None) -> Trace:
            try:
                return self.settings.without_key(await agent(prompt, task, folder))
            except ModelError as error:
                raise type(error)(self.settings.mask(str(error))) from None

        return run

    def _chosen(self, folder: Path | None = None) -> ToolsFile:
        """The chosen agent or toolset alone, in a task's folder if there is one. Claude Code only gets copies."""
        chosen, base = self.tools.pick(self.toolset), self.tools.folder
        if isinstance(chosen, ClaudeAgent):
            place = {"folder": folder or chosen.folder, "fresh_copy": folder is None}
            return ToolsFile(agents={"agent": chosen.model_copy(update=place)}, folder=base)
        servers = {name: _started_in(server, folder, base) for name, server in chosen.servers.items()}
        return ToolsFile(servers=servers, tools=chosen.tools, timeout=chosen.timeout, folder=base)


def _started_in(server: McpServer, folder: Path | None, base: Path) -> McpServer:
    if not (server.command and folder):
        return server
    command, *args = Program.parse([server.command, *server.args], base).words
    return server.model_copy(update={"command": command, "args": args, "cwd": str(folder)})
