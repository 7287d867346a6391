"""The thinking mode of a project or client: set it, show it, and turn it into guidance."""

import re
from pathlib import Path

from rto_mcp.core.access import Access
from rto_mcp.core.model import Data
from rto_mcp.reasoning import wording
from rto_mcp.reasoning.command import ThinkCommand, parse_command
from rto_mcp.reasoning.modes import MODES, ModeLimits
from rto_mcp.reasoning.result import SearchStats
from rto_mcp.reasoning.routing import TAG, guidance
from rto_mcp.reasoning.state import ReasoningUsage, Scope

THINK_COMMAND = re.compile(r"\s*/(?:rto:)?think(?!\S)")


class ModeReport(Data):
    message: str
    mode: str
    """A mode, or `off`."""
    auto_detect: bool
    limits: ModeLimits | None
    usage: ReasoningUsage
    last_search: SearchStats | None


def scope_of(access: Access, given: str = "") -> Scope:
    """A local caller's is its project, and a remote caller's is the id that it was given."""
    if access.remote:
        return Scope.of_client(given)
    return Scope.of_project(access.project) if given in ("", "project") else Scope.named(given)


def parse_line(line: str) -> ThinkCommand:
    """A `/think` line, with or without that word."""
    name = THINK_COMMAND.match(line)
    return parse_command(line[name.end() if name else 0 :])


def apply_command(command: ThinkCommand, scope: Scope, auto_detect: bool | None = None) -> ModeReport:
    """Do all of a `/think` command but the solving, so that a mode stays even if that fails."""
    changes: dict[str, object] = {} if auto_detect is None else {"auto_detect": auto_detect}
    if command.mode or command.action == "off":
        changes["mode"] = command.mode
    if changes:
        with scope.changing() as state:
            for name, value in changes.items():
                setattr(state, name, value)
    state = scope.read()
    describe = {"help": wording.help_text, "status": wording.status_text}.get(command.action, wording.mode_text)
    return ModeReport(
        message=describe(state),
        mode=state.mode or "off",
        auto_detect=state.auto_detect,
        limits=MODES[state.mode] if state.mode else None,
        usage=state.usage,
        last_search=state.last,
    )


def guidance_for(prompt: str, project: Path) -> str:
    """What the plugin adds to a prompt: three lines, or nothing."""
    if THINK_COMMAND.match(prompt) or f"<{TAG}>" in prompt:
        return ""
    state = Scope.of_project(project).read()
    return guidance(prompt, state.mode, state.auto_detect)
