"""Each assistant's hooks, as a translation to and from the guard's own terms, which are Claude Code's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rto_mcp.core.errors import InputError
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.outcome import GuardAnswer

Reply = dict[str, Any]
"""A hook's output, in its client's terms. An empty one changes nothing."""


@dataclass(frozen=True)
class HookClient:
    """As it stands, the plugin of the first release, which names no client. Every client takes its kind of stop."""

    name: str
    events: Mapping[str, str] = field(default_factory=dict)
    """Claude Code's name for each event that this client calls otherwise."""

    @property
    def is_claude_code(self) -> bool:
        """It can ask the user, has the plugin's agents, and writes a call's result while the hook waits."""
        return self.name == "claude-code"

    def event(self, payload: dict[str, Any]) -> HookEvent:
        event = HookEvent.model_validate(payload)
        event.hook_event_name = self.events.get(event.hook_event_name, event.hook_event_name)
        return event

    def reply(self, name: str, outcome: GuardAnswer) -> Reply:
        """`name` is the client's own name for the event."""
        reply: Reply = {"systemMessage": outcome.for_user} if outcome.for_user else {}
        if outcome.action in ("deny", "ask"):
            return reply | self.before_call(name, outcome)
        if outcome.action == "send back":
            return reply | self.send_back(name, outcome.for_agent)
        return reply | (specific(name, additionalContext=outcome.for_agent) if outcome.for_agent else {})

    def before_call(self, name: str, outcome: GuardAnswer) -> Reply:
        return specific(name, permissionDecision=outcome.action, permissionDecisionReason=outcome.for_agent)

    def send_back(self, name: str, words: str) -> Reply:
        return {"decision": "block", "reason": words}


class ClaudeCodeHooks(HookClient):
    def send_back(self, name: str, words: str) -> Reply:
        """A block would be shown as an error of the hook."""
        return specific(name, additionalContext=words)


class Codex(HookClient):
    def event(self, payload: dict[str, Any]) -> HookEvent:
        event = super().event(payload)
        event.is_cwd_of_call = bool(event.tool_name)
        if event.tool_name == "apply_patch" and "command" in event.tool_input:
            event.tool_input = {"input": event.tool_input["command"]}
        return event


class Gemini(HookClient):
    """Its `prompt_response` holds all the text of a turn, so the closing message is read from the transcript."""

    def before_call(self, name: str, outcome: GuardAnswer) -> Reply:
        return {"decision": "deny", "reason": outcome.for_agent}


_CLIENTS = {
    "": HookClient("claude-code"),
    "claude-code": ClaudeCodeHooks("claude-code"),
    "codex": Codex("codex", {"PostToolUse": "PostToolBatch"}),
    "gemini": Gemini(
        "gemini",
        {
            "BeforeAgent": "UserPromptSubmit",
            "BeforeTool": "PreToolUse",
            "AfterTool": "PostToolBatch",
            "AfterAgent": "Stop",
        },
    ),
}


def hook_client(name: str) -> HookClient:
    if name not in _CLIENTS:
        raise InputError(f"rto has hooks for claude-code, codex and gemini, not for {name[:40]!r}")
    return _CLIENTS[name]


def specific(event: str, **output: object) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event, **output}}
