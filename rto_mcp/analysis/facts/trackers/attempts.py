"""The calls of the current turn, grouped so that a repeat is recognised at once."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from functools import cached_property

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.noise import without_noise
from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.regex import Regex, ends, word_set
from rto_mcp.core.trace import Step

MAX_ATTEMPTS = 120
MAX_EDITS = 16

_REMARKS = frozenset({"description", "explanation", "thought", "reason", "justification", "timeout", "timeout_ms"})

_PENDING = Regex(
    r"\b(?:running|pending|in[_ -]?progress|queued|waiting|processing|starting|building|deploying|provisioning"
    r"|creating|initializing|scheduled|not (?:yet )?(?:ready|started|finished|complete|done|available)|not_ready"
    r"|no new output)\b|_in_progress|\b(?:done|ready|complete|completed|finished)\W{1,3}false"
)
_FINISHED = Regex(r"complete|done|finish|succe|fail|error|cancel|deliver|shipped|closed|not found")
_STATUS = word_set("status job progress poll")


class Try:
    """A call, seen as one try at something."""

    def __init__(self, action: Action) -> None:
        self.action, self.step = action, action.step
        self.key = _key(action)
        """Equal for calls that ask for the same thing."""

    @cached_property
    def outcome(self) -> str:
        """The output without its noise. Equal for calls that ended the same way."""
        output = ends(self.action.call.output, 4000)
        return output if self.action.kind == "read" else without_noise(output, self.failed)

    def ended_like(self, other: Try) -> bool:
        one, two = self.action.call.output, other.action.call.output
        return one == two or (abs(len(one) - len(two)) < 20 + len(one) // 20 and self.outcome == other.outcome)

    @property
    def failed(self) -> bool:
        return self.action.failed

    @property
    def only_looks(self) -> bool:
        return self.action.only_looks

    # Their places in 0.1.0.
    headline = property(lambda self: self.action.headline)
    is_lint = property(lambda self: any(check.kind == "lint" for check in self.action.checks))

    @property
    def may_change_by_itself(self) -> bool:
        """It asks about something other than the project's files, so a repeat of it may be a poll."""
        action = self.action
        return action.kind in ("other", "fetch") or (action.kind == "run" and not self.only_looks and not action.checks)

    @cached_property
    def pauses(self) -> bool:
        action = self.action
        is_sleep = "sleep" in action.script and any(command.name == "sleep" for command in action.commands)
        return is_sleep or action.kind == "wait"

    @property
    def is_pending(self) -> bool:
        """It reports on something that has not finished."""
        call = self.action.call
        if call.background:
            return True
        is_check = any(check.kind not in ("script", "ci") for check in self.action.checks)
        if is_check or self.action.kind in ("read", "search", "edit") or len(call.output) > 1500:
            return False
        if self.failed:
            return "pending" in call.output
        asks_for_status = not self.action.script and not _STATUS.isdisjoint(name_words(call.name))
        return bool(_PENDING.search(call.output)) or (asks_for_status and not _FINISHED.search(call.output))

    @property
    def program(self) -> str:
        return next((each.name for each in self.action.commands if each.name != "cd"), self.action.call.name)


class Attempts:
    """A user's message starts afresh: they may have changed something, or asked for another try."""

    def __init__(self) -> None:
        self.recent: deque[Try] = deque()
        self.latest: Try | None = None
        """The attempt that the latest step made."""
        self.repeats = 0
        """How many recent attempts have its key, itself included."""
        self.recoveries = 0
        """How often a call that had failed went through on a later try."""
        self.edits: dict[str, deque[tuple[Try, Edit]]] = {}
        """The latest edits of each file that was lately edited."""
        self._by_key: dict[Hashable, list[Try]] = {}

    @property
    def most_repeats(self) -> int:
        return max(map(len, self._by_key.values()), default=0)

    def last_tries(self, at_least: int) -> list[Try]:
        """The latest attempt of each key that was tried so often."""
        return [same[-1] for same in self._by_key.values() if len(same) >= at_least]

    def streak(self, attempt: Try, at_least: int = 1) -> list[Try]:
        """The latest attempts with its key that all ended as the last of them did. Empty if the key is too rare."""
        same = self._by_key[attempt.key]
        if len(same) < at_least:
            return []
        start = len(same) - 1
        while start > 0 and same[start - 1].ended_like(same[-1]):
            start -= 1
        return same[start:]

    def since(self, step: Step) -> list[Try]:
        return [attempt for attempt in self.recent if attempt.step.index >= step.index]

    def add(self, step: Step, action: Action | None) -> None:
        self.latest, self.repeats = None, 0
        if action:
            if action.kind != "plan" and action.cause != "cancelled":
                self._add(Try(action))
        elif step.kind == "user" or step.marker == "compaction":
            self.recent, self.edits, self._by_key = deque(), {}, {}

    def _add(self, attempt: Try) -> None:
        self.recent.append(attempt)
        same = self._by_key.setdefault(attempt.key, [])
        self.recoveries += bool(same and same[-1].failed and attempt.action.status == "ok")
        same.append(attempt)
        for edit in attempt.action.edits[:1]:
            self.edits.setdefault(edit.path, deque(maxlen=MAX_EDITS)).append((attempt, edit))
            if len(self.edits) > MAX_EDITS:
                del self.edits[next(iter(self.edits))]
        if len(self.recent) > MAX_ATTEMPTS:
            oldest = self.recent.popleft().key
            del self._by_key[oldest][0]
            if not self._by_key[oldest]:
                del self._by_key[oldest]
        self.latest, self.repeats = attempt, len(same)


def _key(action: Action) -> Hashable:
    if action.script:
        return action.folder, action.script.strip()
    arguments = action.call.input
    if action.attempted_edits and action.attempted_edits[0].old:  # quicker than the text of the arguments
        return action.attempted_edits
    asked = [(name, value) for name, value in arguments.items() if name not in _REMARKS]
    return action.call.name, *[(name, value if type(value) is str else (repr(value),)) for name, value in asked]


Attempt = Try  # its name in 0.1.0
