"""The calls of the current turn, grouped so that a repeat is recognised at once."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.noise import without_noise
from rto_mcp.analysis.facts.pattern import Lazy, ends, line_at, word_set
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.core.trace import Step

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.checks import Check
    from rto_mcp.analysis.facts.record import Facts

MAX_ATTEMPTS = 120
MAX_EDITS = 16

_REMARKS = frozenset({"description", "explanation", "thought", "reason", "justification", "timeout", "timeout_ms"})
_LOOKUPS = word_set("get list search find read check view lookup query fetch describe show status think")
_LOOKING = word_set(
    "cd ls cat head tail grep rg find wc echo pwd which sed awk nl sort uniq cut diff stat file tree jq ps date "
    "sleep true"
)
_LOOKING_GIT = frozenset({"status", "diff", "log", "show", "blame", "grep", "rev-parse"})
_SEARCHING = frozenset({"grep", "rg", "egrep", "pgrep", "diff", "which", "test", "cmp", "find", "lsof"})

_PENDING = Lazy(
    r"\b(?:running|pending|in[_ -]?progress|queued|waiting|processing|starting|building|deploying|provisioning"
    r"|creating|initializing|scheduled|not (?:yet )?(?:ready|started|finished|complete|done|available)|not_ready"
    r"|no new output)\b|_in_progress|\b(?:done|ready|complete|completed|finished)\W{1,3}false"
)
_FINISHED = Lazy(r"complete|done|finish|succe|fail|error|cancel|deliver|shipped|closed|not found")
_STATUS = word_set("status job progress poll")
_ERROR_START = Lazy(
    r"""\W{0,9}(?:\w{0,40}(?:error|exception)\b(?!"?: ?(?:null|false|""|none|0))|traceback\b|fatal\b|failed\b"""
    r"|\d{1,3} validation errors?\b"
    r"|(?:http )?[45]\d\d(?::| (?:bad|unauth|forb|not|too|unproc|internal|service|gateway)))"
)
_NOT_READ = Lazy(r"<tool_use_error>|(?:InputValidation)?Error: ", flags=0)
_COMPLAINT = Lazy(
    r"\b(?:declined|denied|refused|invalid|not found|unable to|could not|cannot|timed out|bad request|forbidden"
    r"|validation error|is (?:missing|required)|missing required|(?:must|should) be)\b|: expected "
    r'|"(?:ok|success)": ?false|"status": ?"error|"error": ?["{]\w'
)
_CAUSE = Lazy(
    r"\b\w{0,60}(?:Error|Exception): |\b(?:error(?:\[\w+\])?|fatal|panic): |(?m:^E  +\S|^FAILED |^--- FAIL)", flags=0
)
_ERROR_LINE = Lazy(
    r"error|\bfail|fatal|exception|not found|no such|denied|refused|cannot|can't|could not|unable|invalid|missing"
    r"|timed out"
)


class Attempt:
    """A call, seen as one try at something."""

    def __init__(self, action: Action, checks: list[Check]) -> None:
        self.action, self.step = action, action.step
        self.key = _key(action)
        """Equal for calls that ask for the same thing."""
        self._checks = checks

    @cached_property
    def outcome(self) -> str:
        """The output without its noise. Equal for calls that ended the same way."""
        output = ends(self.action.call.output, 4000)
        return output if self.action.kind == "read" else without_noise(output, self.failed)

    def ended_like(self, other: Attempt) -> bool:
        one, two = self.action.call.output, other.action.call.output
        return one == two or (abs(len(one) - len(two)) < 20 + len(one) // 20 and self.outcome == other.outcome)

    @cached_property
    def failed(self) -> bool:
        """It went wrong, even if a pipe hid that. A search that found nothing did not."""
        action = self.action
        if action.failed:
            is_search = bool(action.commands) and action.commands[-1].name in _SEARCHING
            return not (is_search and (action.call.exit_code or 1) == 1)
        if action.refused:
            return False
        if action.kind == "read":
            return len(action.call.output) < 300 and bool(_NOT_READ.match(action.call.output))
        if action.kind == "run" or self._checks:
            return any(check.went_wrong for check in self._checks)
        output = action.call.output  # some formats have no flag for errors
        is_brief = action.kind in ("other", "fetch") and len(output) < 150
        return bool(_ERROR_START.match(output[:100]) or (is_brief and _COMPLAINT.search(output)))

    @cached_property
    def only_looks(self) -> bool:
        """It cannot have changed anything."""
        action = self.action
        if action.kind == "run":
            return bool(action.commands) and all(map(_looks, action.commands)) and not action.edits
        if action.kind == "other":
            return not _LOOKUPS.isdisjoint(name_words(action.call.name))
        return not action.edits and action.kind != "delegate"

    @property
    def may_change_by_itself(self) -> bool:
        """It asks about something other than the project's files, so a repeat of it may be a poll."""
        action = self.action
        return action.kind in ("other", "fetch") or (action.kind == "run" and not self.only_looks and not self._checks)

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
        is_check = any(check.kind not in ("script", "ci") for check in self._checks)
        if is_check or self.action.kind in ("read", "search", "edit") or len(call.output) > 1500:
            return False
        if self.failed:
            return "pending" in call.output
        asks_for_status = not self.action.script and not _STATUS.isdisjoint(name_words(call.name))
        return bool(_PENDING.search(call.output)) or (asks_for_status and not _FINISHED.search(call.output))

    @property
    def is_lint(self) -> bool:
        """A linter reports what it finds by failing."""
        return any(check.kind == "lint" for check in self._checks)

    @property
    def program(self) -> str:
        return next((each.name for each in self.action.commands if each.name != "cd"), self.action.call.name)

    @property
    def headline(self) -> str:
        """The line of the output that says most about how it ended."""
        body = self.action.call.output.strip().removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
        if body.startswith("Exit code") and "\n" in body:
            body = body.partition("\n")[2].strip()
        if not self.failed or self.action.kind != "run":
            return line_at(body, 0)
        match = _CAUSE.regex.search(body, max(0, len(body) - 4000)) or _ERROR_LINE.regex.search(body, 0, 4000)
        return line_at(body, match.start() if match else 0)


class Attempts:
    """A user's message starts afresh: they may have changed something, or asked for another try."""

    def __init__(self) -> None:
        self.recent: deque[Attempt] = deque()
        self.latest: Attempt | None = None
        """The attempt that the latest step made."""
        self.repeats = 0
        """How many recent attempts have its key, itself included."""
        self.recoveries = 0
        """How often a call that had failed went through on a later try."""
        self.edits: dict[str, deque[tuple[Attempt, Edit]]] = {}
        """The latest edits of each file that was lately edited."""
        self._by_key: dict[Hashable, list[Attempt]] = {}

    @property
    def most_repeats(self) -> int:
        return max(map(len, self._by_key.values()), default=0)

    def last_tries(self, at_least: int) -> list[Attempt]:
        """The latest attempt of each key that was tried so often."""
        return [same[-1] for same in self._by_key.values() if len(same) >= at_least]

    def streak(self, attempt: Attempt, at_least: int = 1) -> list[Attempt]:
        """The latest attempts with its key that all ended as the last of them did. Empty if the key is too rare."""
        same = self._by_key[attempt.key]
        if len(same) < at_least:
            return []
        start = len(same) - 1
        while start > 0 and same[start - 1].ended_like(same[-1]):
            start -= 1
        return same[start:]

    def since(self, step: Step) -> list[Attempt]:
        return [attempt for attempt in self.recent if attempt.step.index >= step.index]

    def update(self, facts: Facts) -> None:
        self.latest, self.repeats = None, 0
        if action := facts.action:
            if action.kind != "plan" and action.call.fault != "cancelled":
                self._add(Attempt(action, facts.ledger.new))
        elif facts.step.kind == "user" or facts.step.marker == "compaction":
            self.recent, self.edits, self._by_key = deque(), {}, {}

    def _add(self, attempt: Attempt) -> None:
        self.recent.append(attempt)
        same = self._by_key.setdefault(attempt.key, [])
        self.recoveries += bool(same and same[-1].action.failed and attempt.action.call.success and not attempt.failed)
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


def _looks(command: Command) -> bool:
    return command.name in _LOOKING or not _LOOKING_GIT.isdisjoint(command.git[:1]) or "--help" in command.words


def _key(action: Action) -> Hashable:
    if action.script:
        return action.folder, action.script.strip()
    arguments = action.call.input
    if action.attempted_edits and action.attempted_edits[0].old:  # quicker than the text of the arguments
        return action.attempted_edits
    asked = [(name, value) for name, value in arguments.items() if name not in _REMARKS]
    return action.call.name, *[(name, value if type(value) is str else (repr(value),)) for name, value in asked]
