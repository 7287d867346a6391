"""Which files the agent has looked at, and which it made itself."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.paths import base, is_prose, is_scratch, is_test

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.actions import Action
    from rto_mcp.analysis.facts.edits import Edit
    from rto_mcp.analysis.facts.record import Facts

MAX_FILES = 5000
LOOK_BACK = 30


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
            self._note(action.path, False)
        for edit in action.edits:
            if base(edit.path) not in self._is_own:
                self._note(edit.path, _is_new(edit, action, facts))
            self.source_edited = self.source_edited or _is_source(edit.path, facts.header.cwd)

    def _note(self, path: str, is_own: bool) -> None:
        self._is_own.setdefault(base(path), is_own)
        if len(self._is_own) > MAX_FILES:
            del self._is_own[next(iter(self._is_own))]


def _is_source(path: str, cwd: str) -> bool:
    return not (is_test(path) or is_prose(path) or is_scratch(path, cwd))


def _is_new(edit: Edit, action: Action, facts: Facts) -> bool:
    """A file that is written whole is new, unless the tool says otherwise or a recent call has shown it."""
    if edit.kind != "write":
        return False
    if action.kind == "edit" and (said := re.search("(?i)(created)|updated|overwr", action.call.output[:300])):
        return bool(said[1])
    name = base(edit.path)
    folder = base(edit.path.rpartition("/")[0])
    for each in list(facts.actions)[-LOOK_BACK:-1]:
        output = each.call.output
        if (name not in output and name not in each.script) or "No such file" in output[:500]:
            continue
        is_shown = (
            f"{folder}/{name}" in output + each.script
            if folder
            else re.search(rf"(?<![\w/]){re.escape(name)}", output + each.script)
        )
        if is_shown or (folder and folder in each.script and each.script.lstrip().startswith("ls")):
            return False
    return True
