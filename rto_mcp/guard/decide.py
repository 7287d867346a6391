"""When to speak, for every client. A healthy session is never interrupted, and nothing is said twice."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from rto_mcp.analysis import Analyzer
from rto_mcp.core.trace import Step, Trace
from rto_mcp.guard import notes, pushback
from rto_mcp.guard.basis import Basis
from rto_mcp.guard.events import HookEvent
from rto_mcp.guard.modes import Mode
from rto_mcp.guard.objections import PendingCall
from rto_mcp.guard.outcome import GuardAnswer
from rto_mcp.guard.relevance import FINDINGS_PER_NOTE, names
from rto_mcp.guard.stops import decide_stop
from rto_mcp.guard.transcripts import holds_call
from rto_mcp.guard.watch import Ahead, Watch

NOTES_PER_TURN = 3
MAX_WATCHES = 24
PATIENCE_SECONDS = 1.0
"""How long to wait for the transcript, which Claude Code writes about 0.1 s after it calls a hook."""


class Guard:
    """Follows the most recently active transcripts. Hooks may call it from several threads."""

    def __init__(self) -> None:
        self._watches: dict[Path, Watch] = {}
        self._prompts: dict[Path, str] = {}
        """The latest prompt of each session, until a call has waited for it to reach the transcript."""
        self._lock = threading.Lock()

    def at_prompt(self, event: HookEvent, basis: Basis) -> GuardAnswer:
        with self._lock:
            self._prompts[event.session_file] = event.prompt
            if len(self._prompts) > MAX_WATCHES:
                del self._prompts[next(iter(self._prompts))]
            if "pushback" in basis.muted or not pushback.may_push_back(event.prompt):
                return GuardAnswer()
            analyzer = self.watch(event, basis).analyzer
            if not (analyzer and (found := pushback.disputed(event.prompt, analyzer.facts))):
                return GuardAnswer()
            return GuardAnswer([], f"the user disputes the {found[0]}", "pushback", notes.for_pushback(*found))

    def before_call(self, event: HookEvent, basis: Basis, is_claude_code: bool = True) -> GuardAnswer:
        """Never a permission: the answer is to deny, to ask, or to say nothing."""
        call = PendingCall(event)
        if is_claude_code:
            self._await_context(event, basis, call)
        with self._lock:
            watch = self.watch(event, basis)
            if violations := call.violations(watch.enforcer_ahead()):
                reason, causes = " ".join(map(notes.of_check, violations)), notes.check_names(violations)
                return GuardAnswer([], reason, "deny", notes.for_denial(violations), causes=causes)
            session = self._watches.get(event.session_file, watch)
            analyzer = watch.analyzer or self._blank(event, watch, session)
            found = list(call.objections(analyzer, session.disk, basis, watch is session and not watch.ahead))
            agreed = session.turn.agreed + watch.turn.agreed
            left = [one for one in found if one.fact not in agreed and not _is_waved_through(one.subject, agreed)][:3]
            may_run = is_claude_code or not left or basis.mode is Mode.WARN
            if may_run and (found or not call.action.only_looks):
                facts = tuple(one.fact for one in found if basis.mode is Mode.CORRECT)
                watch.ahead.append(Ahead(call.action, facts))
                if watch is not session and call.action.edits:  # a subagent may never report back in full
                    session.enforcer.add_call(call.action)
            if not left:
                return GuardAnswer()
            words = notes.for_go_ahead([one.fact for one in left], is_asked=is_claude_code)
            session.turn.put_to_user.append(words)
            reason, causes = " ".join(one.fact for one in left), tuple(dict.fromkeys(one.cause for one in left))
            return GuardAnswer([], reason, "ask" if is_claude_code else "deny", words, causes=causes)

    def after_batch(self, event: HookEvent, basis: Basis) -> GuardAnswer:
        self._await_results(event, basis)
        with self._lock:
            watch = self.watch(event, basis)
            if watch.analyzer is None:
                return GuardAnswer(reason=f"there is no transcript at {watch.path}")
            return _with_losses(_note(watch), watch)

    def at_stop(self, event: HookEvent, basis: Basis, is_claude_code: bool = True) -> GuardAnswer:
        with self._lock:
            watch = self.watch(event, basis)
            if watch.analyzer is None:
                return GuardAnswer(reason=f"there is no transcript at {watch.path}")
            watch.take_news()
            watch.ahead.clear()
            return _with_losses(decide_stop(event, watch, watch.analyzer, is_claude_code), watch)

    def watch(self, event: HookEvent, basis: Basis) -> Watch:
        """The up-to-date watch on whoever caused the event. A subagent is bound by its session's instructions."""
        session = self._follow(event.session_file, basis)
        return self._follow(path, basis, session) if (path := event.agent_file) else session

    def _follow(self, path: Path, basis: Basis, session: Watch | None = None) -> Watch:
        if not (watch := self._watches.pop(path, None)):
            facts = session.analyzer.facts if session and session.analyzer else None
            watch = Watch(path, basis, facts, session.enforcer_ahead() if session else None)
        if watch.basis != basis:
            watch.rebase(basis)
        watch.basis, self._watches[path] = basis, watch
        if len(self._watches) > MAX_WATCHES:
            del self._watches[next(iter(self._watches))]
        watch.catch_up()
        return watch

    def _blank(self, event: HookEvent, watch: Watch, session: Watch) -> Analyzer:
        """With no transcript, the project's instructions, the latest prompt and the disk still count."""
        parent = session.analyzer.facts if session.analyzer else None
        analyzer = Analyzer(Trace(cwd=event.cwd), watch.basis.instructions, watch.basis.muted, parent)
        analyzer.feed(Step(kind="user", text=self._prompts.get(event.session_file, "")))
        return analyzer

    def _await_context(self, event: HookEvent, basis: Basis, call: PendingCall) -> None:
        """The turn's prompt may forbid the call, and a run that was started just before may have passed."""

        def is_on_file(watch: Watch) -> bool:
            if not watch.analyzer:
                return True
            request, prompt = watch.analyzer.facts.request, self._prompts.get(event.session_file, "").strip()
            lacks_prompt = prompt and not (request and request.text.strip() == prompt)
            if lacks_prompt and not holds_call(watch.path, event.tool_use_id):
                return False
            is_running = watch.ahead and watch.ahead[-1].action.commands
            return not (is_running and any(each.check.run for each in call.violations(watch.enforcer_ahead())))

        if self._await(event, basis, is_on_file).analyzer:
            self._prompts.pop(event.session_file, None)

    def _await_results(self, event: HookEvent, basis: Basis) -> None:
        """Waiting is pointless while the previous batch is still missing: such a session is not being saved."""
        calls = frozenset(call.tool_use_id for call in event.tool_calls[-50:] if call.tool_use_id)
        watch = self._await(event, basis, lambda watch: watch.has_seen(calls) or not watch.has_seen(watch.awaited))
        watch.awaited = calls

    def _await(self, event: HookEvent, basis: Basis, is_ready: Callable[[Watch], bool]) -> Watch:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with self._lock:
                if is_ready(watch := self.watch(event, basis)) or time.monotonic() > deadline:
                    return watch
            time.sleep(0.01)


def _is_waved_through(subject: str, agreed: list[str]) -> bool:
    return any(notes.GO_AHEAD in words and subject in words for words in agreed)


def _note(watch: Watch) -> GuardAnswer:
    if not (findings := watch.take_news()[:FINDINGS_PER_NOTE]):
        return GuardAnswer(reason="nothing new is worth interrupting for")
    if watch.turn.times("note") >= NOTES_PER_TURN:
        return GuardAnswer(reason=f"this turn has had its {NOTES_PER_TURN} notes; held back {names(findings)}")
    watch.turn.say("note")
    reason = " ".join(each.description for each in findings)
    return GuardAnswer(findings, reason, "note", notes.for_model(findings, stopping=False), notes.for_person(findings))


def _with_losses(outcome: GuardAnswer, watch: Watch) -> GuardAnswer:
    return outcome.telling(notes.of_losses(losses), losses) if (losses := watch.take_losses()) else outcome


Outcome = GuardAnswer  # its name in 0.1.0
