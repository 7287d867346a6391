"""Which files the agent has looked at, and which it made itself."""

import math
import re
from collections.abc import Sequence

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import base, is_prose, is_scratch, is_test
from rto_mcp.analysis.regex import Regex

MAX_FILES = 5000
LOOK_BACK = 30

_NOT_THERE = Regex("no such file|not found|does not exist")


class Files:
    def __init__(self) -> None:
        self._is_own: dict[str, bool] = {}
        self.first_source_edit = math.inf
        """The step that first changed anything but tests, documentation and temporary files."""

    def is_own(self, path: str) -> bool:
        """Whether the agent created the file in this run."""
        return self._is_own.get(base(path), False)

    def may_create(self, edit: Edit) -> bool:
        """Whether an edit that is yet to be made could be of a new file."""
        return edit.kind == "write" and base(edit.path) not in self._is_own

    def add(self, action: Action, earlier: Sequence[Action], cwd: str) -> None:
        if action.kind == "read" and not action.failed:
            self._note(action.path, False)
        for edit in action.edits:
            if base(edit.path) not in self._is_own:
                self._note(edit.path, _is_new(edit, action, earlier))
            if self.first_source_edit > action.step.index and _is_source(edit.path, cwd):
                self.first_source_edit = action.step.index

    def _note(self, path: str, is_own: bool) -> None:
        self._is_own.setdefault(base(path), is_own)
        if len(self._is_own) > MAX_FILES:
            del self._is_own[next(iter(self._is_own))]


def _is_source(path: str, cwd: str) -> bool:
    return not (is_test(path) or is_prose(path) or is_scratch(path, cwd))


def _is_new(edit: Edit, action: Action, earlier: Sequence[Action]) -> bool:
    """A file that is written whole is new, unless the tool says otherwise or a recent call has shown it."""
    if edit.kind != "write":
        return False
    recent = list(earlier)[-LOOK_BACK:]
    if action.kind == "edit" and (said := re.search("(?i)(created)|updated|overwr", action.call.output[:300])):
        return bool(said[1]) and not any(f"{base(edit.path)}::" in each.call.output for each in recent)  # a test ran
    return not any(_shows(each, edit.path) for each in recent)


def _shows(action: Action, path: str) -> bool:
    """Whether the call shows that the file exists. Its name alone could be that of a file in another folder."""
    name, folder, output = base(path), base(path.rpartition("/")[0]), action.call.output
    if (name not in output and name not in action.script) or _NOT_THERE.search(output[-1000:]):
        return False
    if not folder:
        return bool(re.search(rf"(?<![\w/]){re.escape(name)}", f"{action.script} {output}"))
    is_listed = folder in action.script and action.script.startswith("ls")
    return is_listed or f"{folder}/{name}" in output or f"{folder}/{name}" in action.script
