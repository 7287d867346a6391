"""What the guard has said since the user last spoke. The transcript holds its notes, so a new server knows too."""

from collections import Counter
from dataclasses import dataclass, field

from rto_mcp.analysis.facts import Action
from rto_mcp.analysis.prose import tone
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.findings import Pattern
from rto_mcp.guard.notes import Kind

REPEATS_AFTER_A_NOTE = 4

_RESERVED = Regex(r"\b(?:but|instead|leave|keep)\b")


@dataclass
class Loop:
    """A loop that the agent has been told of."""

    finding: Pattern
    signs: frozenset[tuple[str, str]]
    repeats: int = 0

    def goes_on_with(self, action: Action) -> bool:
        return not self.signs.isdisjoint(signs_of(action))


def signs_of(action: Action) -> set[tuple[str, str]]:
    """The same call with the same answer, or any call with the same error."""
    return {(action.label, action.headline), *([("", action.error_line)] if action.error_line else [])}


@dataclass
class TurnNotes:
    agreed: list[str] = field(default_factory=list)
    """The guard's objections that the user has waved through."""
    put_to_user: list[str] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    disputed: list[Pattern] = field(default_factory=list)
    """What the agent was sent back for, after the step `disputed_at`."""
    disputed_at: int = -1
    told_user: set[str] = field(default_factory=set)
    _sent: Counter[Kind] = field(default_factory=Counter)
    _on_file: Counter[Kind] = field(default_factory=Counter)

    def times(self, kind: Kind) -> int:
        return max(self._sent[kind], self._on_file[kind])

    def say(self, kind: Kind) -> None:
        self._sent[kind] = self.times(kind) + 1

    def read(self, kind: Kind) -> None:
        self._on_file[kind] += 1

    def is_news_to_user(self, words: str) -> bool:
        is_new = words not in self.told_user
        self.told_user.add(words)
        return is_new

    def answered(self, message: str) -> "TurnNotes":
        """What follows the user's message. A plain yes is a go-ahead for all that was put to them."""
        is_yes = tone.is_yes(message) and tone.complaint(message, after_work=False) < 2
        return TurnNotes(agreed=self.put_to_user if is_yes and not _RESERVED.search(message[:60]) else [])

    def loops_that_go_on(self, action: Action) -> list[Pattern]:
        """Each is given once. After some other edit, the same call is a new attempt."""
        self.loops = [loop for loop in self.loops if loop.goes_on_with(action) or not action.edits]
        for loop in self.loops:
            loop.repeats += loop.goes_on_with(action)
        stuck = [loop.finding for loop in self.loops if loop.repeats >= REPEATS_AFTER_A_NOTE]
        self.loops = [loop for loop in self.loops if loop.repeats < REPEATS_AFTER_A_NOTE]
        again = f"The loop has gone on for {REPEATS_AFTER_A_NOTE} more calls since the last note."
        advice = "Stop now. Tell the user what you tried and what is in the way, unless you have a different approach."
        return [
            each.model_copy(update={"description": f"{again} {each.description}", "suggestion": advice})
            for each in stuck
        ]
