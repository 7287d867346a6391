"""One transcript, followed as it grows."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from pathlib import Path

from rto_mcp.analysis import Analyzer
from rto_mcp.analysis.facts import Action
from rto_mcp.analysis.state import Facts
from rto_mcp.core.findings import Pattern, PatternType
from rto_mcp.core.trace import Step
from rto_mcp.enforcing import Enforcer
from rto_mcp.guard import notes, relevance
from rto_mcp.guard.basis import Basis, stamp
from rto_mcp.guard.disk import Disk
from rto_mcp.guard.turn import Loop, TurnNotes, signs_of
from rto_mcp.readers.follow import Follower, Restart

__all__ = ["Basis", "Watch"]

REMEMBERED = 256


@dataclass
class Ahead:
    """A call that the guard has seen start, and that the transcript does not hold yet."""

    action: Action
    objections: tuple[str, ...] = ()
    """If it runs, the user has agreed to these."""

    def is_call(self, action: Action) -> bool:
        """Not every client gives a hook the id that it writes to the transcript."""
        return action.script == self.action.script if self.action.script else action.paths == self.action.paths


class Watch:
    """Reads only what was appended, and keeps the findings that the agent and the user have yet to hear."""

    def __init__(self, path: Path, basis: Basis, parent: Facts | None = None, enforcer: Enforcer | None = None) -> None:
        """`parent` and `enforcer` are those of the session, if this is the transcript of a subagent."""
        self.path, self.basis, self._parent, self._inherited = path, basis, parent, enforcer
        self.analyzer: Analyzer | None = None
        self.enforcer = self._new_enforcer()
        self.disk = Disk()
        self.turn = TurnNotes()
        self.ahead: deque[Ahead] = deque(maxlen=REMEMBERED)
        self.awaited: frozenset[str] = frozenset()
        """The calls that the previous hook reported."""
        self._follower = Follower(path)
        self._calls: deque[str] = deque(maxlen=REMEMBERED)
        self._news: deque[Pattern] = deque(maxlen=REMEMBERED)
        self._again: list[Pattern] = []
        self._losses: list[Pattern] = []
        self._told: deque[int] = deque(maxlen=REMEMBERED)  # the last step of each finding
        self._heard_up_to = -1
        self._stamp: object = None
        """Of the file, when it was last read."""

    def rebase(self, basis: Basis) -> None:
        """Read the file again under new instructions, without holding the steps so far against the agent."""
        self.basis, self.analyzer, self._follower = basis, None, Follower(self.path)
        self.enforcer, self._stamp = self._new_enforcer(), None

    def catch_up(self) -> None:
        while (now := stamp(self.path)) != self._stamp and self.path.is_file():
            try:
                self._read()
                self._stamp = now
                return
            except Restart:
                self.analyzer, self._heard_up_to, self.enforcer = None, -1, self._new_enforcer()
                self._news.clear()
                self._told.clear()

    def has_seen(self, call_ids: frozenset[str]) -> bool:
        return call_ids.issubset(self._calls)

    def enforcer_ahead(self) -> Enforcer:
        """As it will be when the calls under way are on record. If no pass could be seen there, no run is due."""
        if not self.analyzer or self.analyzer.facts.header.gaps:
            return self._new_enforcer()
        enforcer = self.enforcer.fork()
        for each in self.ahead:
            enforcer.add_call(each.action)
        return enforcer

    def take_news(self) -> list[Pattern]:
        """Each incident once, though the analysis announces it again if it becomes graver; a loop at most twice."""
        news, self._again = self._again, []
        for finding in relevance.gravest_first(self._news):
            if not any(step in self._told for step in finding.steps):
                self._told.append(max(finding.steps))
                news.append(finding)
                if finding.type is PatternType.CIRCULAR_REASONING and self.analyzer:
                    calls = (each for each in self.analyzer.facts.actions if each.step.index in finding.steps)
                    self.turn.loops.append(Loop(finding, frozenset().union(*map(signs_of, calls))))
        self._news.clear()
        return news

    def take_losses(self) -> list[Pattern]:
        losses, self._losses = self._losses, []
        return losses

    def _new_enforcer(self) -> Enforcer:
        checks, inherited = self.basis.checks, self._inherited
        if inherited and inherited.checks == checks.entries:
            return inherited.fork()
        return Enforcer(checks.entries, checks.root)

    def _read(self) -> None:
        for step in self._follower.poll():
            if self.analyzer is None:
                self.analyzer = Analyzer(self._follower.trace, self.basis.instructions, self.basis.muted, self._parent)
            facts = self.analyzer.facts
            previous = facts.step
            found = self.analyzer.feed(step)
            self.enforcer.add(facts)
            self.disk.add(facts, previous)
            if step.call:
                self._calls.append(step.call.id)
            if step.index > self._heard_up_to:
                self._heard_up_to = step.index
                if facts.action:
                    self._take_call(facts.action, found)
                else:
                    self._keep_current(step, had_stopped=previous.kind == "text")

    def _take_call(self, action: Action, found: list[Pattern]) -> None:
        if seen := next((each for each in self.ahead if each.is_call(action)), None):
            while self.ahead.popleft() is not seen:  # calls are recorded in order, so an earlier one will not come
                pass
            if seen.objections and not action.refused:
                self.turn.agreed += seen.objections
                found = [each for each in found if not relevance.is_asked_beforehand(each)]
        if action.refused and notes.GO_AHEAD in action.call.output[:500]:
            self.turn.put_to_user.append(action.call.output[:5000])
        self._news += filter(relevance.interrupts, found)
        self._losses += filter(relevance.is_loss, found)
        self._again += self.turn.loops_that_go_on(action)

    def _keep_current(self, step: Step, had_stopped: bool) -> None:
        """The file itself says what is old, so a resumed session or a restarted server repeats nothing."""
        if step.kind == "user":
            self._news.clear()
            self.ahead.clear()
            self.turn, self._again, self._losses = self.turn.answered(step.text), [], []
        elif step.marker == "notice" and notes.MARK in step.text:
            self.take_news()
            for kind in notes.kinds_of(step.text):
                self.turn.read(kind)
        elif step.marker == "interrupt" or (step.kind == "marker" and had_stopped):
            self._news.clear()


Turn = TurnNotes  # its name in 0.1.0
