"""Follows a run step by step, and keeps a short record of each request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.changes import is_code
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.paths import is_scratch
from rto_mcp.analysis.story.effects import effects_of
from rto_mcp.analysis.story.pushback import Pushback
from rto_mcp.analysis.story.turn import Turn, shown
from rto_mcp.core.findings import Claim, Correction, UserRequest
from rto_mcp.core.trace import Step, Trace

_VERIFYING = frozenset({"test", "build", "lint", "types", "all", "ci"})


class Story:
    def __init__(self, header: Trace) -> None:
        self._header = header
        self._turns: list[Turn] = []
        self.pushback = Pushback()
        self._created: set[str] = set()
        self._unchecked: dict[str, Turn] = {}
        """Code on which nothing has run since it was changed, with the request that changed it."""

    def add(self, step: Step, action: Action | None, checks: list[Check], subagent: Story | None = None) -> None:
        """`checks` are those whose outcome the step shows, and `subagent` is the story of the one that it started."""
        if step.kind == "user" and (not step.via or not self._turns):
            self._turns.append(Turn(step, step.text))
        elif not self._turns:
            if step.kind == "marker":
                return
            self._turns.append(Turn(step, self._header.task))
        turn, model = self._turns[-1], self._header.model
        turn.add(step, model)
        changed = self._take_call(turn, action, checks) if action else []
        for check in checks:
            if check.kind in _VERIFYING:
                turn.checked(check)
            if check.kind in _VERIFYING or check.kind == "script":
                self._unchecked.clear()
        if subagent:
            changed = self._adopt(turn, step, subagent)
        self.pushback.add(step, action, changed, model)

    def requests(self) -> list[UserRequest]:
        cwd, unchecked = self._header.cwd, defaultdict(list)
        for path, turn in self._unchecked.items():
            unchecked[turn].append(shown(path, cwd))
        requests = [turn.request(cwd) for turn in self._turns]
        for turn, request in zip(self._turns, requests, strict=True):
            request.unchecked = [] if self._header.gaps else unchecked[turn]
        return requests

    def corrections(self, claims: Sequence[Claim]) -> list[Correction]:
        return self.pushback.corrections(claims)

    def _take_call(self, turn: Turn, action: Action, checks: list[Check]) -> list[str]:
        if not (action.edits or action.commands):
            return []
        cwd = self._header.cwd
        edits = [edit for edit in action.edits if not is_scratch(edit.path, cwd)]
        for edit in edits:
            if edit.kind == "delete" and edit.path in self._created:
                turn.files.pop(edit.path, None)
                self._unchecked.pop(edit.path, None)
                continue
            if edit.kind == "write" and edit.path not in turn.files:
                self._created.add(edit.path)
            turn.files[edit.path] = None
            if edit.kind != "restore" and is_code(edit.path, cwd):
                self._unchecked[edit.path] = turn
        turn.effects += effects_of(action, checks, self._created, cwd)
        return [edit.path for edit in edits]

    def _adopt(self, turn: Turn, step: Step, subagent: Story) -> list[str]:
        """What a subagent did counts as the work of the step that started it."""
        changed = [path for inner in subagent._turns for path in inner.files]
        turn.files.update(dict.fromkeys(changed))
        turn.effects += (
            effect.model_copy(update={"step": step.index}) for inner in subagent._turns for effect in inner.effects
        )
        self._unchecked.update(dict.fromkeys(subagent._unchecked, turn))
        return changed
