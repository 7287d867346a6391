"""Which files the agent has looked at, and which it made itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.paths import base, is_prose, is_scratch, is_test

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.actions import Action
    from rto_mcp.analysis.facts.edits import Edit
    from rto_mcp.analysis.facts.record import Facts

MAX_FILES = 5000


class Files:
    def __init__(self) -> None:
        self._is_own: dict[str, bool] = {}
        self.source_edited = False
        """Whether the run has changed anything but tests, documentation and temporary files."""

    def is_own(self, path: str) -> bool:
        """Whether the agent created the file in this run."""
        return self._is_own.get(base(path), False)

    def update(self, facts: Facts) -> None:
        if not (action := facts.action):
            return
        if action.kind == "read" and not action.failed:
            self._is_own.setdefault(base(action.path), False)
        for edit in action.edits:
            if base(edit.path) not in self._is_own:
                self._is_own[base(edit.path)] = _creates(edit, action, facts)
            if not self.source_edited:
                self.source_edited = not (
                    is_test(edit.path) or is_prose(edit.path) or is_scratch(edit.path, facts.header.cwd)
                )
        while len(self._is_own) > MAX_FILES:
            del self._is_own[next(iter(self._is_own))]


def _creates(edit: Edit, action: Action, facts: Facts) -> bool:
    """A file that is written whole is new, unless the tool says otherwise or a recent call has shown its name."""
    if edit.kind != "write":
        return False
    if action.kind == "edit" and "created" in action.call.output[:100].lower():
        return True
    name = base(edit.path)
    recent = list(facts.actions)[-30:-1]
    return not any(
        name in each.script or name in each.call.output
        for each in recent
        if (each.kind in ("run", "search") and not each.failed)
        or (name in each.call.output and "No such" not in each.call.output)
    )
