"""rto's hooks for Codex and Gemini CLI, and their place in a list of hooks that both lay out alike."""

import json
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rto_mcp.api.install import json_text
from rto_mcp.api.install.server_lists import NAME, JsonList
from rto_mcp.core.process import WINDOWS

SECONDS = 30
MODULE = "rto_mcp.hook"

Groups = dict[str, list[Any]]
"""For each event, the groups of its handlers."""

_STOP = ("stop_hook_active", "last_assistant_message")
_CODEX_FIELDS = {
    "UserPromptSubmit": ("prompt",),
    "PreToolUse": ("tool_name", "tool_input"),
    "PostToolUse": (),
    "Stop": _STOP,
    "SubagentStop": (*_STOP, "agent_id", "agent_transcript_path"),
}


def for_codex() -> Groups:
    """A field that an event lacks would fail the hook, so each names only what it is sure to get."""
    groups = {}
    for event, own in _CODEX_FIELDS.items():
        fields = {name: f"${{{name}}}" for name in ("hook_event_name", "transcript_path", "cwd", *own)}
        handler = {"type": "mcp_tool", "server": NAME, "tool": "hook", "timeout": SECONDS}
        groups[event] = [{"hooks": [{**handler, "input": {"client": "codex", **fields}}]}]
    return groups


def for_gemini() -> Groups:
    """Gemini CLI denies a call when a hook's command is missing or crashes, so that is kept from it."""
    if WINDOWS:  # PowerShell
        command = f"""& '{sys.executable.replace("'", "''")}' -P -m {MODULE} gemini; exit 0"""
    else:
        command = f"{shlex.quote(sys.executable)} -P -m {MODULE} gemini || true"
    handler = {"name": NAME, "type": "command", "command": command, "timeout": SECONDS * 1000}
    return {event: [{"hooks": [handler]}] for event in ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")}


def ours(text: str) -> Groups:
    return {event: found for event, groups in listed(text).items() if (found := [*filter(is_ours, groups)])}


def listed(text: str) -> Groups:
    """Everyone's. Older settings keep switches, such as `enabled`, among the events."""
    if not isinstance(hooks := JsonList().parse(text).get("hooks", {}), dict):
        raise ValueError("expected settings in which hooks maps events to lists")
    return {event: groups for event, groups in hooks.items() if isinstance(groups, list)}


def is_ours(group: Any) -> bool:
    match group:
        case {"hooks": [{"type": "mcp_tool", "server": server, "tool": "hook"}]}:
            return bool(server == NAME)
        case {"hooks": [{"command": str(command)}]}:
            return f" -m {MODULE} " in command
    return False


def add(text: str, groups: Groups) -> tuple[str, list[str]]:
    """The new text, and each piece added. Ours go last: Codex knows a trusted hook by its place in the list."""
    pieces = []
    for event, (group,) in reversed(groups.items()):
        before, text = text, _with_group(json_text.with_object(text), event, group)
        pieces.append(json_text.difference(before, text))
    return text, pieces


def remove(text: str, added: Sequence[str]) -> str:
    """Taking out exactly what was added restores the file. If the client has rewritten it, the groups are cut out."""
    shorter = text
    for piece in reversed(added):
        shorter = shorter.replace(piece, "", 1)
    with suppress(ValueError):
        if not ours(shorter) and _theirs(shorter) == _theirs(text):
            return shorter
    while found := ours(text):
        text = _without_group(text, next(iter(found)))
    return text


def _theirs(text: str) -> object:
    hooks = {event: [group for group in groups if not is_ours(group)] for event, groups in listed(text).items()}
    return {**JsonList().parse(text), "hooks": {event: groups for event, groups in hooks.items() if groups}}


def _with_group(text: str, event: str, group: Any) -> str:
    bare = json_text.without_comments(text)
    if not (hooks := json_text.member(bare, bare.index("{"), "hooks")):
        return json_text.insert(text, bare.index("{"), {"hooks": {event: [group]}}, depth=0)
    if not (groups := json_text.member(bare, hooks.value, event)):
        return json_text.insert(text, hooks.value, {event: [group]}, depth=1)
    if bare[groups.value] != "[":
        raise ValueError(f"hooks.{event} is not a list")
    return json_text.append(text, groups.value, group, depth=2)


def _without_group(text: str, event: str) -> str:
    """An event or a list that this leaves empty goes too."""
    bare = json_text.without_comments(text)
    hooks = json_text.member(bare, bare.index("{"), "hooks")
    groups = json_text.member(bare, hooks.value, event) if hooks else None
    assert hooks
    assert groups
    items = list(json_text.items(bare, groups.value))
    if len(items) > 1:
        return json_text.without(text, next(one for one in items if is_ours(json.loads(bare[one.start : one.end]))))
    return json_text.without(text, groups if len(json.loads(bare[hooks.value : hooks.end])) > 1 else hooks)
