"""What a call did, whatever the tool is named."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rto_mcp.analysis.facts.checks import Check, read_checks
from rto_mcp.analysis.facts.edits import Edit, first_text, shell_edits, tool_edits
from rto_mcp.analysis.facts.outcome import Status, first_line, outcome_of
from rto_mcp.analysis.facts.paths import base, normal
from rto_mcp.analysis.facts.shell import SHELLS, Command, parse
from rto_mcp.analysis.facts.vocabulary import ActionKind, is_lookup, kind_of, looks, name_words
from rto_mcp.analysis.regex import line_at
from rto_mcp.core.trace import Fault, Step, ToolCall, strings

_PATH_KEYS = (
    *("file_path", "path", "filePath", "filepath", "filename", "file", "target_file", "notebook_path"),
    *("absolute_path", "relative_path", "file_name", "TargetFile", "target_notebook", "targetFile"),
)
_DELETING = frozenset({"delete", "remove"})
_SCRIPT_KEYS = ("command", "cmd", "script", "CommandLine", "commands", "keystrokes")


@dataclass(slots=True)
class Action:
    """A tool call: what it did, and how it ended."""

    step: Step
    call: ToolCall
    kind: ActionKind
    script: str = ""
    """The shell text of a `run`."""
    path: str = ""
    """The file that the arguments name, absolute where the working folder is known."""
    folder: str = ""
    commands: tuple[Command, ...] = ()
    attempted_edits: tuple[Edit, ...] = ()
    edits: tuple[Edit, ...] = ()
    """The changes that were made. A script that failed may have made its changes first, so they count."""
    checks: Sequence[Check] = ()
    """The tests, builds, commits and other programs that it ran, as far as its own result shows them."""
    status: Status = "ok"
    cause: Fault | None = None
    """Why it failed or was refused, where that is known."""
    error_line: str = ""
    """The line of its output that shows that."""
    is_inferred: bool = False
    """The status was read from the output, against the source's flag or for want of one."""

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    @property
    def refused(self) -> bool:
        return self.status == "refused"

    @property
    def went_wrong(self) -> bool:
        return self.status in ("failed", "refused")

    @property
    def only_looks(self) -> bool:
        """It cannot have changed anything."""
        if self.kind == "run":
            return bool(self.commands) and not self.edits and all(map(looks, self.commands))
        return is_lookup(self.call.name) if self.kind == "other" else not self.edits and self.kind != "delegate"

    @property
    def verbs(self) -> set[str]:
        """The words of a tool's name or of its commands that say what it does. Empty if it only looks."""
        if self.kind == "other":
            return set() if is_lookup(self.call.name) else set(name_words(self.call.name))
        acting = (command for command in self.commands if not looks(command))
        return {word for command in acting for part in command.words[:3] for word in name_words(base(part))}

    @property
    def is_opaque(self) -> bool:
        """It can have effects that the record does not show, as any program can that is not a plain check."""
        if not self.commands:
            return self.kind in ("delegate", "run") or bool(self.verbs)
        plain = {check.command for check in self.checks if check.kind in ("test", "types") and check.scope != "script"}
        return not all(looks(command) or command.text in plain for command in self.commands)

    @property
    def is_own_report(self) -> bool:
        """rto's reports quote the output of old calls, which must not be read as new."""
        is_tool = "rto__" in self.call.name or self.call.input.get("subagent_type") == "rto:reviewer"
        return is_tool or ("rto " in self.script and any(each.name == "rto" for each in self.commands))

    @property
    def headline(self) -> str:
        """The line of the output that says most about how it ended."""
        return self.error_line or first_line(self.call.output)

    @property
    def name(self) -> str:
        """Its command, or else its tool."""
        return self.script or self.call.name

    @property
    def quote(self) -> tuple[Step, str]:
        return self.step, self.label or self.call.name

    @property
    def paths(self) -> list[str]:
        """Every file that the call named or tried to change."""
        return list(dict.fromkeys(filter(None, [self.path, *(edit.path for edit in self.attempted_edits)])))

    @property
    def label(self) -> str:
        """The words of the call that best identify it: its command, its file or its first argument."""
        return self.script or first_text(self.call.input, _PATH_KEYS) or next(strings(self.call.input), "")

    def mention(self, path: str) -> str:
        """The words of the call that name this file."""
        name = base(path)
        for command in self.commands:
            if name in command.text or any(name in target for _, target in command.writes):
                return line_at(self.script, self.script.find(command.text))
        return next((line_at(text, text.find(name)) for text in self.step.texts() if name in text), self.label)


def action_of(step: Step, cwd: str = "") -> Action | None:
    """What the step's call did, or None if it has no call."""
    if not (call := step.call):
        return None
    kind, arguments = kind_of(call.name), call.input
    if kind == "other" or kind == "edit":
        kind = _kind_by_arguments(kind, call.name, arguments)
    action = Action(step, call, kind, folder=cwd)
    if kind == "run":
        _read_script(action)
    elif path := first_text(arguments, _PATH_KEYS):
        action.path = normal(path, cwd)
    if kind == "edit":
        is_deletion = action.path and not _DELETING.isdisjoint(name_words(call.name))
        edits = (Edit(action.path, "delete"),) if is_deletion else tool_edits(action.path, arguments, cwd)
        action.attempted_edits = edits
    if (kind == "run" or kind == "other") and not action.is_own_report:
        action.checks = read_checks(step, kind == "run", action.commands)
    outcome = outcome_of(call, kind, action.commands, action.checks)
    action.status, action.cause, action.error_line, action.is_inferred = outcome
    if not action.went_wrong or (action.failed and len(action.commands) > 1):
        action.edits = action.attempted_edits
    return action


def _kind_by_arguments(kind: ActionKind, tool: str, arguments: dict[str, Any]) -> ActionKind:
    if kind == "edit":
        return "read" if arguments.get("command") in ("view", "read") else kind
    changes = tool == "Delete" or not arguments.keys().isdisjoint(("old_string", "old_str", "content", "file_text"))
    is_patch = first_text(arguments, ("input", "patch")).startswith("*** Begin Patch")
    if is_patch or (changes and first_text(arguments, _PATH_KEYS)):
        return "edit"
    return "run" if ("command" in arguments or "cmd" in arguments) and _script(arguments) else kind


def _read_script(action: Action) -> None:
    if workdir := first_text(action.call.input, ("workdir", "cwd", "working_directory", "dir_path")):
        action.folder = normal(workdir, action.folder)
    action.script = _script(action.call.input)
    action.commands = parse(action.script)
    action.attempted_edits = tuple(shell_edits(action.commands, action.folder))


def _script(arguments: dict[str, Any]) -> str:
    for key in _SCRIPT_KEYS:
        value = arguments.get(key)
        if isinstance(value, str):
            return value
        if isinstance(value, list) and value:
            words = list(map(str, value))
            if key == "commands":
                return "\n".join(words)
            return words[2] if len(words) == 3 and words[0].rpartition("/")[2] in SHELLS else shlex.join(words)
    return ""
