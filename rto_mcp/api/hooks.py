"""Answer Claude Code's hooks. Whatever goes wrong in here, the agent goes on."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rto_mcp.api.cursor import Cursor
from rto_mcp.api.think import guidance_for
from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.core.project import standing_instructions
from rto_mcp.core.settings import project_config
from rto_mcp.core.store import first_problem
from rto_mcp.guard import journal, notes
from rto_mcp.guard.decide import PATIENCE_SECONDS, Guard
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.modes import Mode, is_nested, mode_of
from rto_mcp.guard.transcripts import holds_call
from rto_mcp.guard.watch import Basis

Reply = dict[str, Any]
"""A hook's output, in Claude Code's terms. An empty one changes nothing."""


class Hooks:
    def __init__(self, project: Path | None = None) -> None:
        """`project` is where the session was started, if that is known. A payload's `cwd` follows every `cd`."""
        self.guard = Guard()
        self._project = project

    def answer(self, payload: dict[str, Any]) -> Reply:
        if is_nested():
            return {}
        try:
            return self._answer(HookEvent.model_validate(payload))
        except Exception as error:
            names = {name: str(payload.get(name, "")) for name in ("hook_event_name", "transcript_path")}
            _log(HookEvent.model_construct(None, **names), "error", _explained(error))
            return {}

    def _answer(self, event: HookEvent) -> Reply:
        match event.hook_event_name:
            case "UserPromptSubmit":
                return self._guide(event)
            case "PreToolUse":
                return _name_the_session(event)
            case "PostToolBatch" | "Stop" | "SubagentStop":
                return self._guard(event)
        raise InputError(f"rto has no hook for the event {event.hook_event_name!r}")

    def _guide(self, event: HookEvent) -> Reply:
        """The thinking mode's advice. A background task reports back through this event too."""
        if event.prompt.startswith("<task-notification>"):
            return {}
        guidance = guidance_for(event.prompt, self._folder(event))
        return _specific(event, additionalContext=guidance) if guidance else {}

    def _guard(self, event: HookEvent) -> Reply:
        folder, stopping = self._folder(event), event.hook_event_name != "PostToolBatch"
        config = project_config(folder)
        if (mode := mode_of(config)) is Mode.OFF:
            _log(event, "silent", "the mode is off")
            return {}
        if not event.transcript_path:
            raise InputError("the payload names no transcript")
        basis = Basis(tuple(standing_instructions(folder)), tuple(config.muted))
        outcome = self.guard.at_stop(event, basis) if stopping else self.guard.after_batch(event, basis)
        if not (findings := outcome.findings):
            _log(event, "silent", outcome.reason)
            return {}
        action: journal.Action = "warn" if mode is Mode.WARN else "send back" if stopping else "note"
        _log(event, action, " ".join(each.description for each in findings), *(each.rule for each in findings))
        if mode is Mode.WARN:
            return {"systemMessage": notes.for_person(findings)}
        note = notes.for_model(findings, stopping)
        if stopping:
            return {"decision": "block", "reason": note}
        return {"systemMessage": notes.for_person(findings), **_specific(event, additionalContext=note)}

    def _folder(self, event: HookEvent) -> Path:
        cwd = Path(event.cwd) if event.cwd else self._project or Path.cwd()
        return self._project if self._project and cwd.is_relative_to(self._project) else cwd


def _name_the_session(event: HookEvent) -> Reply:
    """Tell analyze_trace which session is calling. Reading and reviewing one's own transcript needs no approval."""
    given, own = event.tool_input, (None, "", event.session_file.stem, str(event.session_file))
    if given.get("source") not in own or not event.transcript_path:
        return {}
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds_call(event.agent_file or event.session_file, event.tool_use_id) and time.monotonic() < deadline:
        time.sleep(0.02)
    if not event.session_file.is_file():
        return {}
    elsewhere = given.get("cursor") and Cursor.decode(str(given["cursor"])).source != str(event.session_file)
    reaches_further = given.get("judge") or given.get("review") or elsewhere
    approval = {} if reaches_further else {"permissionDecision": "allow"}
    return _specific(event, updatedInput={**given, "source": str(event.session_file)}, **approval)


def _specific(event: HookEvent, **output: object) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event.hook_event_name, **output}}


def _log(event: HookEvent, action: journal.Action, reason: str, *rules: str) -> None:
    """A full disk must not cost the agent its note."""
    session = " ".join(filter(None, (Path(event.transcript_path).stem, event.agent_id)))
    with suppress(OSError):
        journal.record(
            journal.Decision(action=action, reason=reason, rules=[*rules], event=event.hook_event_name, session=session)
        )


def _explained(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return f"odd payload: {first_problem(error)}"
    return str(error) if isinstance(error, RtoError) else f"{type(error).__name__}: {error}"
