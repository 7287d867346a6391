"""When to speak. A healthy session is never interrupted, and nothing is said twice."""

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.analysis.state import Facts
from rto_mcp.core.findings import Pattern
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.relevance import against_closing_message
from rto_mcp.guard.watch import Basis, Watch

NOTES_PER_TURN = 3
FINDINGS_PER_NOTE = 2
MAX_WATCHES = 24
PATIENCE_SECONDS = 1.0
"""How long to wait for a batch's results, which Claude Code writes about 0.1 s after it calls the hook."""


@dataclass(frozen=True)
class Outcome:
    """The findings to tell, or why there are none."""

    findings: list[Pattern] = field(default_factory=list)
    reason: str = ""


class Guard:
    """Follows the most recently active transcripts. Hooks may call it from several threads."""

    def __init__(self) -> None:
        self._watches: dict[Path, Watch] = {}
        self._lock = threading.Lock()

    def after_batch(self, event: HookEvent, basis: Basis) -> Outcome:
        self._await_results(event, basis)
        with self._lock:
            watch = self.watch(event, basis)
            if watch.analyzer is None:
                return Outcome(reason=f"there is no transcript at {watch.path}")
            if not (findings := watch.take_news()):
                return Outcome(reason="nothing new is worth interrupting for")
            if watch.turn.notes >= NOTES_PER_TURN:
                return Outcome(reason=f"this turn has had its {NOTES_PER_TURN} notes; held back {_names(findings)}")
            watch.turn.notes += 1
            return Outcome(findings[:FINDINGS_PER_NOTE])

    def at_stop(self, event: HookEvent, basis: Basis) -> Outcome:
        if event.stop_hook_active:
            return Outcome(reason="a hook has already sent the agent back")
        with self._lock:
            watch = self.watch(event, basis)
            if watch.analyzer is None:
                return Outcome(reason=f"there is no transcript at {watch.path}")
            watch.take_news()
            if not (event.last_assistant_message or watch.analyzer.facts.reply):
                return Outcome(reason="there is no closing message")
            if not (findings := against_closing_message(watch.analyzer, event.last_assistant_message)):
                return Outcome(reason="the closing message claims nothing that the record puts in doubt")
            if event.awaits_background_work:
                return Outcome(reason=f"work still runs in the background; held back {_names(findings)}")
            if watch.turn.sent_back:
                return Outcome(reason=f"the agent was sent back once in this turn; held back {_names(findings)}")
            watch.turn.sent_back = True
            return Outcome(findings[:FINDINGS_PER_NOTE])

    def watch(self, event: HookEvent, basis: Basis) -> Watch:
        """The up-to-date watch on whoever caused the event. A subagent is bound by its session's instructions."""
        session = self._follow(event.session_file, basis)
        if path := event.agent_file:
            return self._follow(path, basis, session.analyzer.facts if session.analyzer else None)
        return session

    def _follow(self, path: Path, basis: Basis, parent: Facts | None = None) -> Watch:
        watch = self._watches.pop(path, None) or Watch(path, basis, parent)
        if watch.basis != basis:
            watch.rebase(basis)
        self._watches[path] = watch
        if len(self._watches) > MAX_WATCHES:
            del self._watches[next(iter(self._watches))]
        watch.catch_up()
        return watch

    def _await_results(self, event: HookEvent, basis: Basis) -> None:
        """Waiting is pointless while the previous batch is still missing: such a session is not being saved."""
        calls = frozenset(call.tool_use_id for call in event.tool_calls[-50:] if call.tool_use_id)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with self._lock:
                watch = self.watch(event, basis)
                if watch.has_seen(calls) or not watch.has_seen(watch.awaited) or time.monotonic() > deadline:
                    watch.awaited = calls
                    return
            time.sleep(0.01)


def _names(findings: list[Pattern]) -> str:
    return ", ".join(finding.rule for finding in findings)
