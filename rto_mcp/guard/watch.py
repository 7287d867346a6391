"""One transcript, followed as it grows."""

from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.analysis import Analyzer
from rto_mcp.analysis.facts import Facts
from rto_mcp.core.findings import Pattern
from rto_mcp.core.trace import Step
from rto_mcp.guard.notes import MARK
from rto_mcp.readers.follow import Follower, Restart

REMEMBERED_CALLS = 256


@dataclass(frozen=True)
class Basis:
    """What a project adds to the rules."""

    instructions: tuple[str, ...] = ()
    muted: tuple[str, ...] = ()


@dataclass
class Turn:
    """What has been said since the user last spoke."""

    notes: int = 0
    sent_back: bool = False


@dataclass
class Watch:
    """Reads only what was appended, and keeps the findings that the agent has yet to hear."""

    path: Path
    basis: Basis
    parent: Facts | None = None
    heard_up_to: int = -1
    """Findings up to this step are not news, even when the file is read again."""
    turn: Turn = field(default_factory=Turn)
    awaited: frozenset[str] = frozenset()
    """The calls that the previous hook reported."""

    def __post_init__(self) -> None:
        self._follower = Follower(self.path)
        self._news: deque[Pattern] = deque(maxlen=20)
        self._calls: deque[str] = deque(maxlen=REMEMBERED_CALLS)
        self._notes_on_file = 0
        self.analyzer: Analyzer | None = None

    def catch_up(self) -> None:
        while self.path.is_file():
            try:
                return self._read()
            except Restart:
                self.analyzer, self.heard_up_to = None, -1

    def has_seen(self, call_ids: frozenset[str]) -> bool:
        return call_ids.issubset(self._calls)

    def take_news(self) -> list[Pattern]:
        news = list(self._news)
        self._news.clear()
        self.heard_up_to = self.analyzer.facts.step.index if self.analyzer else -1
        return news

    def _read(self) -> None:
        for step in self._follower.poll():
            if self.analyzer is None:
                self.analyzer = Analyzer(self._follower.trace, self.basis.instructions, self.basis.muted, self.parent)
            had_stopped = self.analyzer.facts.step.kind == "text"
            found = self.analyzer.feed(step)
            if step.call:
                self._calls.append(step.call.id)
            if step.index > self.heard_up_to:
                self._keep_current(step, found, had_stopped)

    def _keep_current(self, step: Step, found: list[Pattern], had_stopped: bool) -> None:
        """The file itself says what is old, so a resumed session or a restarted server repeats nothing."""
        if step.call:
            self._news += [finding for finding in found if not finding.agent]  # a subagent heard its own
        elif step.kind == "user":
            self._news.clear()
            self.turn, self._notes_on_file = Turn(), 0
        elif step.marker == "notice" and MARK in step.text:
            self._news.clear()
            self._notes_on_file += not had_stopped
            self.turn = Turn(max(self.turn.notes, self._notes_on_file), self.turn.sent_back or had_stopped)
        elif step.marker == "interrupt" or (step.kind == "marker" and had_stopped):
            self._news.clear()
