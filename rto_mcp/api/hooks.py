"""Answer an assistant's hooks. Whatever goes wrong in here, the agent goes on."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rto_mcp.api.cursor import Cursor
from rto_mcp.api.think import guidance_for
from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.core.redaction import redact
from rto_mcp.core.store import first_problem
from rto_mcp.core.text import shorten
from rto_mcp.guard import journal
from rto_mcp.guard.basis import Bases, Basis
from rto_mcp.guard.clients import HookClient, Reply, hook_client, specific
from rto_mcp.guard.decide import PATIENCE_SECONDS, Guard
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.modes import Mode, is_nested
from rto_mcp.guard.notes import MARK
from rto_mcp.guard.outcome import GuardAnswer
from rto_mcp.guard.transcripts import holds_call
from rto_mcp.readers.follow import Follower

ANALYZE = "mcp__plugin_rto_rto__analyze_trace"


class Hooks:
    def __init__(self, project: Path | None = None) -> None:
        """`project` is where the session was started, if that is known. A payload's `cwd` follows every `cd`."""
        self.guard = Guard()
        self._project, self._bases = project, Bases()
        self._complaints: set[str] = set()

    def answer(self, payload: dict[str, Any]) -> Reply:
        """The payload's `client` says whose hook it is."""
        if is_nested():
            return {}
        try:
            client = hook_client(str(payload.get("client") or ""))
            event = client.event(payload)
            if event.hook_event_name == "PreToolUse" and client.is_claude_code and event.tool_name in ("", ANALYZE):
                return _name_the_session(event)
            return client.reply(payload["hook_event_name"], self._decide(event, client))
        except Exception as error:
            names = {name: str(payload.get(name, "")) for name in ("hook_event_name", "transcript_path")}
            _log(HookEvent.model_construct(None, **names), "error", _explained(error))
            return {}

    def _decide(self, event: HookEvent, client: HookClient) -> GuardAnswer:
        if event.hook_event_name == "UserPromptSubmit":
            return self._at_prompt(event, client)
        if event.hook_event_name not in ("PreToolUse", "PostToolBatch", "Stop", "SubagentStop"):
            raise InputError(f"rto has no hook for the event {event.hook_event_name!r}")
        is_before = event.hook_event_name == "PreToolUse"
        if (basis := self._bases.of(self._folder(event), client.name)).mode is Mode.OFF:
            outcome = GuardAnswer(reason="" if is_before else "the mode is off")
        elif is_before:
            outcome = self.guard.before_call(event, basis, client.is_claude_code)
        elif not event.transcript_path:
            raise InputError("the payload names no transcript")
        elif event.hook_event_name == "PostToolBatch":
            outcome = self.guard.after_batch(event, basis)
        else:
            outcome = self.guard.at_stop(event, basis, client.is_claude_code)
        return _given(outcome, event, basis)

    def _at_prompt(self, event: HookEvent, client: HookClient) -> GuardAnswer:
        """A background task reports back through this event too, and Gemini CLI sends the guard's own words."""
        if event.prompt.startswith(("<task-notification>", MARK)):
            return GuardAnswer()
        folder, outcome = self._folder(event), GuardAnswer()
        try:
            if (basis := self._bases.of(folder, client.name, afresh=True)).mode is not Mode.OFF:
                outcome = _given(self.guard.at_prompt(event, basis), event, basis)
            complaint = f"A check is not in force. {' '.join(basis.checks.problems)}" if basis.checks.problems else ""
        except InputError as error:
            complaint = f"The guard is not in force: {error}"
        if complaint and complaint not in self._complaints:
            self._complaints.add(complaint)
            _log(event, "error", complaint)
            outcome = replace(outcome, for_user=f"rto: {shorten(redact(complaint), 600)}")
        words = "\n".join(filter(None, (guidance_for(event.prompt, folder), outcome.for_agent)))
        return replace(outcome, for_agent=words)

    def _folder(self, event: HookEvent) -> Path:
        if event.is_cwd_of_call and event.session_file.is_file() and (first := _first_folder(event.session_file)):
            return Path(first)
        cwd = Path(event.cwd) if event.cwd else self._project or Path.cwd()
        return self._project if self._project and cwd.is_relative_to(self._project) else cwd


@lru_cache(maxsize=64)
def _first_folder(transcript: Path) -> str:
    follower = Follower(transcript)
    next(follower.poll(), None)
    return follower.trace.cwd


def _given(outcome: GuardAnswer, event: HookEvent, basis: Basis) -> GuardAnswer:
    """As the mode allows, and logged if there is a reason."""
    outcome = outcome.as_warning() if basis.mode is Mode.WARN else outcome
    if outcome.reason:
        _log(event, outcome.action, outcome.reason, *outcome.causes, *(each.rule for each in outcome.findings))
    return outcome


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
    return specific(event.hook_event_name, updatedInput={**given, "source": str(event.session_file)}, **approval)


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
