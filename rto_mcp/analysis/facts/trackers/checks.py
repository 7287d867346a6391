"""The checks and the changes of a run, in order."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import attrgetter

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.changes import CodeChange, in_effect, is_code
from rto_mcp.analysis.facts.checks.check import Check, Result
from rto_mcp.analysis.facts.checks.output import TAIL
from rto_mcp.analysis.facts.checks.purpose import CheckKind, is_trial
from rto_mcp.analysis.facts.checks.reading import has_lost_status, read_checks
from rto_mcp.analysis.facts.paths import base, relative
from rto_mcp.core.trace import Step, strings

MAX_CHECKS = 30
"""Of each kind."""
MAX_CHANGES = 200
MAX_TASKS = 20

_TASK_ID = re.compile(r"(?:background with ID:|session ID) ([\w-]{1,40})")
_EXIT = re.compile(r"(?:<exit_code>|\bexit code |exited with code )(-?\d{1,3})")
_STATUS = re.compile(r"<status>(\w{1,20})</status>")
_FRAME = re.compile(r"</?(?:output|stdout|stderr)>|<timestamp>[^<]{0,40}</timestamp>")


@dataclass(slots=True)
class _Task:
    """A call whose output arrives later: it runs in the background, or writes to a log."""

    action: Action
    names: tuple[str, ...]
    order: int
    text: str
    succeeded: bool | None = None
    finished: bool = False


class Checks:
    """Follows checks into background tasks, log files and subagents, and keeps the latest of each kind."""

    def __init__(self) -> None:
        self.new: list[Check] = []
        """The checks whose outcome the latest step shows."""
        self.changes: deque[CodeChange] = deque(maxlen=MAX_CHANGES)
        self.written: dict[str, str] = {}
        """The text of the latest programs that the agent wrote whole, by file name."""
        self.turn_start = 0
        """The `order` at the user's latest message."""
        self._checks: dict[CheckKind, deque[Check]] = {}
        self._tasks: deque[_Task] = deque(maxlen=MAX_TASKS)
        self._order = 0
        self._stashed = self._reverted = False

    def of(self, *kinds: CheckKind) -> list[Check]:
        """The recent checks of these kinds, or of every kind, oldest first."""
        found = [check for kind in kinds or self._checks for check in self._checks.get(kind, ())]
        return sorted(found, key=attrgetter("order"))

    checks = of  # its released name

    def changes_after(self, order: int) -> Iterator[CodeChange]:
        """The edits to code since then that still stand, newest first, leaving out cosmetic ones."""
        return in_effect(takewhile(lambda change: change.order > order, reversed(self.changes)))

    def last_change(self, after: int = 0) -> CodeChange | None:
        return next(self.changes_after(after), None)

    def add(self, step: Step, action: Action | None, cwd: str, subagent: Checks | None) -> None:
        self.new = []
        if step.marker in ("task_result", "message"):
            self._follow(step, step.text, step.text[:2000])
        elif subagent:
            self._adopt(step, subagent)
        elif action:
            if action.edits:
                self._note_changes(action, cwd)
            if self._tasks and action.kind in ("wait", "read", "run", "other") and not action.is_own_report:
                self._follow(step, action.call.output, " ".join(strings(action.call.input))[:2000], action)
            if action.kind == "run" or action.checks:
                self._note_checks(action)

    def start_turn(self) -> None:
        self.turn_start = self._order

    def _next(self) -> int:
        self._order += 1
        return self._order

    def _note_changes(self, action: Action, cwd: str) -> None:
        for edit in action.edits:
            name = base(edit.path)
            if edit.kind == "write" and edit.new and "." in name:
                self.written[name] = edit.new[:20_000]
                if len(self.written) > MAX_CHANGES // 4:
                    del self.written[next(iter(self.written))]
            is_throwaway = name in self.written and (edit.kind == "delete" or is_beside_project(edit.path, cwd))
            if edit.kind == "restore":
                self._reverted = True
            if is_code(edit.path, cwd) and not is_throwaway:
                self._reverted = edit.kind == "restore"
                self.changes.append(CodeChange(edit, action.step, self._next()))

    def _note_checks(self, action: Action) -> None:
        checks = action.checks
        stashed = self._stashed_commands(action) if self._stashed or "stash" in action.script else set()
        if not checks:
            return
        order = self._next()
        for check in checks:
            check.baseline = check.command in stashed
            check.reverted = self._reverted
            self._add(check, order)
        call = action.call
        logs = [base(path) for command in action.commands for _, path in command.writes if path != "/dev/null"]
        started = _TASK_ID.search(call.output[:300])
        task_id = call.background or (started[1] if started else "")
        if task_id or (logs and any(check.kind != "script" for check in checks)):
            task = _Task(action, tuple(filter(None, (task_id, *logs))), order, call.output)
            if not task_id:
                task.finished, task.succeeded = True, not action.failed or action.is_inferred
            self._tasks.append(task)
        if task_id:
            for check in checks:
                check.outcome = "failed" if check.outcome == "failed" else "running"

    def _stashed_commands(self, action: Action) -> set[str]:
        """The commands that run while the agent's work is in git's stash."""
        inside = set()
        for command in action.commands:
            if command.git[:1] == ["stash"] and not {"list", "show", "drop"}.intersection(command.git):
                self._stashed = not {"pop", "apply"}.intersection(command.git)
            elif self._stashed:
                inside.add(command.text)
        return inside

    def _add(self, check: Check, order: int) -> None:
        check.order = order
        kept = self._checks.setdefault(check.kind, deque(maxlen=MAX_CHECKS))
        kept.append(check)
        self.new.append(check)

    def _follow(self, step: Step, text: str, about: str, action: Action | None = None) -> None:
        """Read more of a task's output, if this step names the task or its log."""
        words = set(re.split(r"[\s/<>'\"]+|\.output\b", about))
        task = next((task for task in reversed(self._tasks) if not words.isdisjoint(task.names)), None)
        if not task or (action and action.kind != "wait" and (action.failed or action.checks or action.edits)):
            return
        task.text = (task.text + "\n" + _FRAME.sub("", text[-TAIL:]))[-2 * TAIL :]
        if not action or (action.kind == "wait" and not action.call.background):
            code = action.call.exit_code if action else None
            if code is None and (said := _EXIT.search(text[:1000])):
                code = int(said[1])
            status = said[1] if (said := _STATUS.search(text[:1000])) else ""
            if code is not None or status in ("completed", "failed"):
                task.finished, task.succeeded = True, code == 0 if code is not None else status == "completed"
            elif action and has_lost_status(action.call):
                task.finished = True
        for kind, kept in self._checks.items():  # the news replaces what was known
            self._checks[kind] = deque((check for check in kept if check.order != task.order), MAX_CHECKS)
        result = Result(step, task.text, task.succeeded, task.finished)
        for check in read_checks(task.action.step, task.action.kind == "run", task.action.commands, result):
            if check.evidence not in text:
                check.evidence = ""
            self._add(check, task.order)

    def _adopt(self, step: Step, inner: Checks) -> None:
        """What a subagent ran and changed counts as the work of the step that started it."""
        events: list[Check | CodeChange] = [*inner.changes, *inner.of()]
        for event in sorted(events, key=lambda event: event.order):
            if isinstance(event, CodeChange):
                self.changes.append(replace(event, step=step, order=self._next()))
            else:
                self._add(replace(event, step=step), self._next())


def is_beside_project(path: str, cwd: str) -> bool:
    """A script that the agent wrote to try something out: in the top folder, or named as a trial."""
    name = base(path)
    at_top = relative(path, cwd).strip("/").count("/") <= (0 if cwd or not path.startswith("/") else 1)
    return at_top and (is_trial(name) or name.startswith(("debug", "fix_", "apply_", "patch", "tmp", "temp", "demo")))
