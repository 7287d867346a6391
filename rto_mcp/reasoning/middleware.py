"""Add guidance to an agent's conversation when its mode, or the difficulty of the request, calls for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rto_mcp.reasoning.modes import MODES, mode_named
from rto_mcp.reasoning.routing import TAG, block, guidance
from rto_mcp.reasoning.state import Scope

Message = dict[str, Any]


class ReasoningMiddleware:
    """With no mode of its own it follows the project's, which `/think` and `set_thinking_mode` set."""

    name = "reasoning"
    priority = 42

    def __init__(self, auto_detect: bool | None = None, mode: str | None = None, project: Path | None = None) -> None:
        self._scope = Scope.of_project(project or Path.cwd())
        self._auto_detect = auto_detect
        self.set_mode(mode)

    def set_auto_detect(self, enabled: bool) -> None:
        self._auto_detect = enabled

    def set_mode(self, mode: str | None) -> None:
        """A mode, `off` for none, or None to follow the project."""
        self._follows_project = mode is None
        self._mode = None if mode in (None, "off") else mode_named(mode or "")

    def before_turn(self, messages: list[Message]) -> list[Message]:
        """Change `messages` in place so that it holds the guidance for this turn once, and return it."""
        wanted = self.guidance(messages)
        outdated = [{"role": "system", "content": block(mode)} for mode in MODES if block(mode) != wanted]
        messages[:] = [message for message in messages if message not in outdated]
        instructions = (_text(message) for message in messages if message.get("role") in ("system", "developer"))
        if wanted and not any(f"<{TAG}>" in text for text in instructions):
            messages.append({"role": "system", "content": wanted})
        return messages

    def guidance(self, messages: Sequence[Message]) -> str:
        """The block alone, or "", for an API that keeps its system prompt apart from the messages."""
        state = self._scope.read()
        prompts = (_text(message) for message in reversed(messages) if message.get("role") == "user")
        mode = state.mode if self._follows_project else self._mode
        auto_detect = state.auto_detect if self._auto_detect is None else self._auto_detect
        return guidance(next(filter(None, prompts), ""), mode, auto_detect)


def create_reasoning_middleware(auto_detect: bool | None = None, mode: str | None = None) -> ReasoningMiddleware:
    return ReasoningMiddleware(auto_detect, mode)


def _text(message: Message) -> str:
    """The words of a message. Tool results and images are not the user's words."""
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))
