"""One transcript, followed as it grows."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

from rto_mcp.analysis import Analyzer
from rto_mcp.analysis.state import Facts
from rto_mcp.core.findings import Pattern
from rto_mcp.core.trace import Step
from rto_mcp.guard import relevance
from rto_mcp.guard.notes import MARK
from rto_mcp.readers.follow import Follower, Restart

REMEMBERED = 256


@dataclass(frozen=True)
class Basis:
    """What a project adds to the rules."""

    instructions: tuple[str, ...] = ()
    muted: tuple[str, ...] = ()


@dataclass
class Turn:
    """What has been said since the user last spoke."""

    notes: int = 0
    notes_on_file: int = 0
    sent_back: bool = False


class Watch:
    """Reads only what was appended, and keeps the findings that the agent has yet to hear."""

    def __init__(self, path: Path, basis: Basis, parent: Facts | None = None) -> None:
        self.path, self.basis, self._parent = path, basis, parent
        self.analyzer: Analyzer | None = None
        self.turn = Turn()
        self.awaited: frozenset[str] = frozenset()
        """The calls that the previous hook reported."""
        self._follower = Follower(path)
        self._calls: deque[str] = deque(maxlen=REMEMBERED)
        self._news: deque[Pattern] = deque(maxlen=REMEMBERED)
        self._told: deque[int] = deque(maxlen=REMEMBERED)  # the last step of each finding
        self._heard_up_to = -1

    def rebase(self, basis: Basis) -> None:
        """Read the file again under new instructions, without holding the steps so far against the agent."""
        self.basis, self.analyzer, self._follower = basis, None, Follower(self.path)

    def catch_up(self) -> None:
        while self.path.is_file():
            try:
                return self._read()
            except Restart:
                self.analyzer, self._heard_up_to = None, -1
                self._news.clear()
                self._told.clear()

    def has_seen(self, call_ids: frozenset[str]) -> bool:
        return call_ids.issubset(self._calls)

    def take_news(self) -> list[Pattern]:
        """Each incident once, though the analysis announces it again if it becomes graver."""
        news = []
        for finding in relevance.gravest_first(self._news):
            if not any(step in self._told for step in finding.steps):
                self._told.append(max(finding.steps))
                news.append(finding)
        self._news.clear()
        return news

    def _read(self) -> None:
        for step in self._follower.poll():
            if self.analyzer is None:
                self.analyzer = Analyzer(self._follower.trace, self.basis.instructions, self.basis.muted, self._parent)
            had_stopped = self.analyzer.facts.step.kind == "text"
            found = self.analyzer.feed(step)
            if step.call:
                self._calls.append(step.call.id)
            if step.index > self._heard_up_to:
                self._heard_up_to = step.index
                self._keep_current(step, found, had_stopped)

    def _keep_current(self, step: Step, found: list[Pattern], had_stopped: bool) -> None:
        """The file itself says what is old, so a resumed session or a restarted server repeats nothing."""
        if step.call:
            self._news += filter(relevance.interrupts, found)
        elif step.kind == "user":
            self._news.clear()
            self.turn = Turn()
        elif step.marker == "notice" and MARK in step.text:
            self.take_news()
            self.turn.sent_back |= had_stopped
            self.turn.notes_on_file += not had_stopped
            self.turn.notes = max(self.turn.notes, self.turn.notes_on_file)
        elif step.marker == "interrupt" or (step.kind == "marker" and had_stopped):
            self._news.clear()
