"""What the outline says of each step."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

from rto_mcp.analysis.facts.actions import Action, action_of
from rto_mcp.core.redaction import redact_value
from rto_mcp.core.trace import Step, ToolCall, Trace
from rto_mcp.review.outline.cuts import WHOLE, Passage, Room, masked, one_line

UNFOLDED = 2.0
"""From this detail on, reads show what they returned."""

_MARKERS = {
    "compaction": ("context replaced by a summary", Room.REPORT),
    "interrupt": ("INTERRUPTED by the user", Room.NOTICE),
    "api_error": ("API error", Room.NOTICE),
    "cut_off": ("cut off at a limit", Room.NOTICE),
    "refusal": ("model refused", Room.NOTICE),
    "notice": ("harness notice", Room.NOTICE),
    "task_result": ("background report", Room.REPORT),
    "instructions": ("standing instructions", Room.PLAN),
    "message": ("message, not the user's", Room.REPORT),
    "attachment": ("attached", Room.PLAN),
}
_USER = {None: "USER", "answer": "USER answers", "rejection": "USER rejects the call", "brief": "BRIEF from an agent"}
_VIEWERS = frozenset(
    {"cat", "sed", "head", "tail", "nl", "ls", "rg", "grep", "find", "fd", "wc", "tree", "pwd", "cd", "echo", "sort"}
)
_PUBLISHES = re.compile(
    r"\bgit\b[^\n|;&]{0,200}\bcommit\b|\b(?:gh|glab) (?:pr|mr|issue|release) (?:create|edit|comment)"
)
_PLAN_FILE = re.compile(r"(?i)(?:^|[/_-])(?:plans?|specs?|todo)\b.*\.md$")


@dataclass(slots=True)
class Entry:
    step: int
    label: str
    """The step's number as shown: `12`, or `12.3` inside a subagent."""
    title: str
    passages: list[Passage] = field(default_factory=list)
    fold: str = ""
    """For a step that only looked at something, what it was. Such steps share a line."""
    is_heading: bool = False
    is_routine: bool = False
    """It is the first to go when the text must be shorter than its least detail allows."""
    inner: list["Entry"] = field(default_factory=list)


class Describer:
    """Turns the steps of one agent, in order, into entries that hold what the detail `ceiling` can show."""

    def __init__(self, trace: Trace, ceiling: float, within: str = "", cwd: str = "") -> None:
        self._cwd, self._ceiling, self._within = trace.cwd or cwd, ceiling, within
        self._said: dict[int, str] = {}

    def entries(self, steps: Iterable[Step]) -> Iterator[Entry]:
        shown = (step for step in steps if step.text or step.kind not in ("thinking", "text") or self._is_close)
        previous = None
        for step, following in pairwise(chain(shown, [None])):
            assert step
            yield self._entry(step, previous, following)
            previous = step

    @property
    def _is_close(self) -> bool:
        return self._ceiling >= UNFOLDED

    def _entry(self, step: Step, previous: Step | None, following: Step | None) -> Entry:
        label = f"{self._within}{step.index}"
        entry = Entry(int(label.partition(".")[0]), label, "")
        if action := action_of(step, self._cwd):
            self._call(entry, action)
        else:
            entry.title, room = _speech(step, previous, following)
            entry.is_heading = step.kind == "user" and not self._within
            entry.is_routine = room in (Room.THOUGHT, Room.NOTICE, Room.REMARK) and step.marker in (None, "notice")
            self._add_once(entry, step.text, room)
        if step.agent and not self._within:
            entry.title = f"{name(step.agent)}{f' to {name(step.to)}' if step.to else ''}, {entry.title}"
        if entry.is_heading and step.time:
            entry.title += f" {step.time:%m-%d %H:%M}"
        if step.subagent:
            inside = Describer(step.subagent, self._ceiling, f"{label}.", self._cwd)
            entry.inner = [each for each in inside.entries(step.subagent.steps) if self._is_close or not each.fold]
        return entry

    def _call(self, entry: Entry, action: Action) -> None:
        call = action.call
        went_wrong = action.failed or action.refused
        entry.title = name(call.name) + outcome(call)
        entry.is_routine = not went_wrong and action.kind not in ("ask", "delegate")
        if _only_looks(action) and not went_wrong:
            entry.fold = one_line(self._short(action.script or _subject(action)), 90)
        if self._ceiling == WHOLE or not (action.kind == "edit" and action.attempted_edits):
            self._add(entry, *self._asked(action))
        else:
            self._edits(entry, action)
        output = call.output + (f"\n{call.error}" if call.error and call.error not in call.output else "")
        if went_wrong:
            self._add(entry, output, Room.REPORT if action.refused else Room.FAILURE, ">")
        elif self._is_close or not (entry.fold or action.kind in ("edit", "plan") or "plan" in call.input):
            self._add_once(entry, output, _RESULTS.get(action.kind, Room.DATA), ">")

    def _asked(self, action: Action) -> tuple[str, Room]:
        given = action.call.input
        if self._ceiling == WHOLE:
            return arguments(given), Room.DATA
        if action.script:
            script = self._short(action.script)
            return script, Room.PUBLISHED if _PUBLISHES.search(script) else Room.COMMAND
        if "plan" in given and action.kind != "plan":
            return arguments(given), Room.PLAN
        return arguments(given), _ARGUMENTS.get(action.kind, Room.BRIEF)

    def _edits(self, entry: Entry, action: Action) -> None:
        path = None
        for edit in action.attempted_edits:
            if edit.path != path:
                path, verb = edit.path, "" if edit.kind == "change" else f"{edit.kind} "
                self._add(entry, verb + self._short(path), Room.COMMAND)
            if _PLAN_FILE.search(path) and edit.kind == "write":
                self._add(entry, edit.new, Room.PLAN, "+")
            elif edit.kind == "write":
                self._add(entry, edit.new, Room.FILE, "+")
            else:
                old, new = masked(edit.old).split("\n"), masked(edit.new).split("\n")
                self._add(entry, _only_in(old, new), Room.FILE, "-")
                self._add(entry, _only_in(new, old), Room.DIFF, "+")

    def _add(self, entry: Entry, text: str, room: Room, mark: str = "|") -> None:
        if text:
            entry.passages.append(Passage.of(text, room, mark, self._ceiling))

    def _add_once(self, entry: Entry, text: str, room: Room, mark: str = "|") -> None:
        """A long text that comes again is named, not repeated."""
        if len(text) > 200 and not self._is_close:
            first = self._said.setdefault(hash(text), entry.label)
            if first != entry.label and room not in (Room.REQUEST, Room.CLOSING):
                entry.title += f" (same {'result' if mark == '>' else 'text'} as {first})"
                return
        self._add(entry, text, room, mark)

    def _short(self, text: str) -> str:
        """Without the working folder at its start. What remains can still be quoted."""
        return text.removeprefix(f"cd {self._cwd} && ").removeprefix(f"{self._cwd}/") if self._cwd else text


_ARGUMENTS = {"ask": Room.REPORT, "plan": Room.NOTICE, "wait": Room.COMMAND, "fetch": Room.COMMAND}
_RESULTS = {"run": Room.OUTPUT, "wait": Room.OUTPUT, "ask": Room.REQUEST, "delegate": Room.REPORT}


def name(text: str) -> str:
    """A tool's or an agent's name as one word, which no title of the outline's own is."""
    return re.sub(r"[^\w.@/-]+", "_", one_line(text, 80))


def title_of(step: Step) -> str:
    return name(step.call.name) + outcome(step.call) if step.call else _speech(step, None, None)[0]


def outcome(call: ToolCall) -> str:
    """How a call ended, in brackets, unless it simply succeeded."""
    if call.fault:
        return f" ({call.fault.replace('_', ' ')})"
    if call.exit_code:
        return f" (exit {call.exit_code})"
    if call.success is False:
        return " (failed)"
    if call.background:
        return " (left running)"
    return " (no result)" if call.success is None and call.result is None else ""


def arguments(given: dict[str, Any]) -> str:
    return "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)}"
        for key, value in redact_value(given).items()
    )


def _speech(step: Step, previous: Step | None, following: Step | None) -> tuple[str, Room]:
    if step.kind == "user":
        queued = "" if step.typed_after is None else f" (typed after step {step.typed_after}, and read only now)"
        return _USER[step.via] + queued, Room.REQUEST
    if step.kind == "thinking":
        return "agent thinks" if step.text else "agent thinks (withheld by the provider)", Room.THOUGHT
    if step.kind == "text":
        goes_on = following and following.kind in ("tool", "thinking", "text") and following.agent == step.agent
        return "agent says", Room.REMARK if goes_on else Room.CLOSING
    title, room = _MARKERS[step.marker or "notice"]
    is_command_body = step.marker == "notice" and previous and previous.kind == "user" and previous.text[:1] == "/"
    return title, Room.PLAN if is_command_body else room


def _only_looks(action: Action) -> bool:
    if action.kind == "run":
        return bool(action.commands) and not action.edits and all(each.name in _VIEWERS for each in action.commands)
    return action.kind == "read" or (action.kind == "search" and not {"query", "q"} & action.call.input.keys())


def _subject(action: Action) -> str:
    pattern = action.call.input.get("pattern")
    return pattern if isinstance(pattern, str) else action.label


def _only_in(lines: list[str], others: list[str]) -> str:
    known = set(map(str.strip, others))
    return "\n".join(line for line in lines if line.strip() not in known)
