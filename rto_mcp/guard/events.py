"""What an assistant tells a hook, in Claude Code's terms."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from rto_mcp.core.model import Data


def _decoded(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


Encoded = BeforeValidator(_decoded)

# Left running on purpose: a server, a followed log or a bare sleep. Anything else may be a check that a claim awaits.
_SERVICE = re.compile(
    r"(?<![\w/.-])(?:dev|serve|start|runserver|http\.server|uvicorn|gunicorn|tail -[fF])(?![\w/.-])|^sleep \w+$"
)
_CHECK = re.compile(r"test|spec|check|lint|build|e2e|verify|\bci\b")


class FinishedCall(Data):
    tool_use_id: str = ""


class BackgroundTask(Data):
    id: str = ""
    type: str = ""
    status: str = "running"
    command: str = ""
    description: str = ""

    @property
    def awaited(self) -> bool:
        is_service = _SERVICE.search(self.command) and not _CHECK.search(f"{self.command} {self.description}".lower())
        return self.status in ("running", "pending") and not is_service


class HookEvent(Data):
    """A hook's payload. Through an `mcp_tool` hook each field arrives as a string, and a missing one as ""."""

    hook_event_name: str = ""
    transcript_path: str = ""
    cwd: str = ""
    agent_id: str = ""
    prompt: str = ""
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Annotated[dict[str, Any], Encoded] = Field(default_factory=dict)
    tool_calls: Annotated[list[FinishedCall], Encoded] = Field(default_factory=list)
    stop_hook_active: bool = False
    last_assistant_message: str = ""
    background_tasks: Annotated[list[BackgroundTask], Encoded] = Field(default_factory=list)
    agent_transcript_path: str = ""
    is_cwd_of_call: bool = False
    """`cwd` is the folder that the call names, which says nothing of the project."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, payload: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in payload.items() if value not in ("", "null", None)}

    @property
    def session_file(self) -> Path:
        return Path(self.transcript_path).expanduser()

    @property
    def agent_file(self) -> Path | None:
        """Inside a subagent, its own transcript."""
        if self.agent_transcript_path:
            return Path(self.agent_transcript_path).expanduser()
        if not self.agent_id:
            return None
        usual = self.session_file.with_suffix("") / "subagents" / f"agent-{self.agent_id}.jsonl"
        return usual if usual.exists() else next(usual.parent.glob(f"**/{usual.name}"), usual)

    @property
    def awaits_background_work(self) -> bool:
        """A subagent is shown the whole session's tasks, itself among them. It can only be waiting for a command."""
        return any(task.awaited and not (self.agent_id and task.type == "subagent") for task in self.background_tasks)
