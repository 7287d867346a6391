"""What a call did, whatever the tool is named."""

import re
import shlex
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from rto_mcp.analysis.facts.edits import Edit, first_text, shell_edits, tool_edits
from rto_mcp.analysis.facts.paths import base, normal
from rto_mcp.analysis.facts.pattern import line_at
from rto_mcp.analysis.facts.shell import SHELLS, Command, parse
from rto_mcp.core.trace import Step, ToolCall, strings

ActionKind = Literal["read", "edit", "search", "run", "fetch", "plan", "delegate", "ask", "wait", "other"]
"""`run` is any shell or code call. `wait` reads a running job's output. `delegate` starts a subagent."""

_PATH_KEYS = (
    *("file_path", "path", "filePath", "filepath", "filename", "file", "target_file", "notebook_path"),
    *("absolute_path", "relative_path", "file_name", "TargetFile"),
)
_DELETING = frozenset({"delete", "remove"})
_SCRIPT_KEYS = ("command", "cmd", "script", "CommandLine", "commands", "keystrokes")
_REFUSALS = ("rejected", "denied", "interrupted", "cancelled")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

# A tool is of the first kind for which its name holds one word of each group.
_KINDS: tuple[tuple[ActionKind, tuple[str, ...]], ...] = (
    ("plan", ("todo todos todowrite",)),
    ("plan", ("update set write create", "plan checklist")),
    ("ask", ("ask", "user question human followup")),
    ("wait", ("wait sleep poll stdin",)),
    ("wait", ("bash task agent shell job command", "output")),
    ("edit", ("patch editor multiedit",)),
    ("edit", ("edit write create replace delete remove save append insert update modify", "file files notebook str")),
    ("edit", ("apply replace", "diff edit search")),
    ("run", ("bash shell terminal powershell exec sh zsh cmd",)),
    ("run", ("run execute", "command commands code python script cell")),
    ("fetch", ("fetch webfetch browse navigate visit scrape crawl url http webpage",)),
    ("search", ("search grep glob find ls rg websearch",)),
    ("search", ("list", "dir directory files")),
    ("read", ("read view open cat get", "file files notebook")),
    ("delegate", ("subagent delegate spawn",)),
)
_WHOLE_NAMES: dict[str, ActionKind] = {
    "read": "read",
    "view": "read",
    "edit": "edit",
    "write": "edit",
    "replace": "edit",
    "multi edit": "edit",
    "file change": "edit",
    "run": "run",
    "python": "run",
    "command execution": "run",
    "task": "delegate",
    "agent": "delegate",
    "task create": "plan",
    "task update": "plan",
}


@dataclass(slots=True)
class Action:
    """A tool call as the rules see it."""

    step: Step
    call: ToolCall
    kind: ActionKind
    script: str = ""
    """The shell text of a `run`."""
    path: str = ""
    """The file that the arguments name, absolute where the working folder is known."""
    folder: str = ""
    failed: bool = False
    """The tool ran and reported an error. A failure hidden by a pipe shows only in the output."""
    refused: bool = False
    """It did not run to its end, through no fault of the call: rejected, denied, interrupted or cancelled."""
    commands: tuple[Command, ...] = ()
    attempted_edits: tuple[Edit, ...] = ()
    edits: tuple[Edit, ...] = ()
    """The changes that were made. A script that failed may have made its changes first, so they count."""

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
    kind, arguments = _kind_of(call.name), call.input
    if kind == "other" or kind == "edit":
        kind = _kind_by_arguments(kind, arguments)
    action = Action(step, call, kind, folder=cwd)
    if call.fault or call.exit_code or call.success is False:
        action.refused = call.fault in _REFUSALS
        action.failed = not action.refused
    if kind == "run":
        _read_script(action)
    elif path := first_text(arguments, _PATH_KEYS):
        action.path = normal(path, cwd)
    if kind == "edit":
        is_deletion = action.path and not _DELETING.isdisjoint(name_words(call.name))
        action.attempted_edits = (
            (Edit(action.path, "delete"),) if is_deletion else tool_edits(action.path, arguments, cwd)
        )
    if not action.refused and (not action.failed or len(action.commands) > 1):
        action.edits = action.attempted_edits
    return action


def _kind_by_arguments(kind: ActionKind, arguments: dict[str, Any]) -> ActionKind:
    if kind == "edit":
        return "read" if arguments.get("command") in ("view", "read") else kind
    if first_text(arguments, _PATH_KEYS) and (
        "old_string" in arguments or "old_str" in arguments or "content" in arguments
    ):
        return "edit"
    return "run" if ("command" in arguments or "cmd" in arguments) and _script(arguments) else kind


def _read_script(action: Action) -> None:
    if workdir := first_text(action.call.input, ("workdir", "cwd")):
        action.folder = normal(workdir, action.folder)
    action.script = _script(action.call.input)
    action.commands = parse(action.script)
    action.attempted_edits = tuple(shell_edits(action.commands, action.folder))


@lru_cache(maxsize=512)
def name_words(name: str) -> tuple[str, ...]:
    """`mcp__files__readFile` gives `read`, `file`."""
    return tuple(word.lower() for word in _WORD.findall(name.rpartition("__")[2][:200]))


@lru_cache(maxsize=512)
def _kind_of(name: str) -> ActionKind:
    words = name_words(name)
    if kind := _WHOLE_NAMES.get(" ".join(words)):
        return kind
    for kind, groups in _KINDS:
        if all(set(group.split()).intersection(words) for group in groups):
            return kind
    return "other"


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
