"""What the outline says of each step."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise

from rto_mcp.analysis.facts.actions import Action, action_of
from rto_mcp.core.calls import arguments, outcome
from rto_mcp.core.trace import Step
from rto_mcp.review.outline.cuts import WHOLE, Passage, Room, masked, one_line
from rto_mcp.review.outline.repeats import Repeats

UNFOLDED = 2.0
"""From this detail on, reads show what they returned."""
IN_FOCUS = 3.0
"""How many times the detail a step gets if a finding, a claim or the user's pushback rests on it."""
INSIDE_SUBAGENT = 0.25
"""The share of the detail that a subagent's own steps get."""

INSTRUCTIONS = "standing instructions"
SKILL_TITLE = "# Find out why a run went wrong"

_MARKERS = {
    "compaction": ("context replaced by a summary", Room.REPORT),
    "interrupt": ("INTERRUPTED by the user", Room.NOTICE),
    "api_error": ("API error", Room.NOTICE),
    "cut_off": ("cut off at a limit", Room.NOTICE),
    "refusal": ("model refused", Room.NOTICE),
    "notice": ("harness notice", Room.NOTICE),
    "task_result": ("background report", Room.REPORT),
    "instructions": (INSTRUCTIONS, Room.RULES),
    "message": ("message, not the user's", Room.REPORT),
    "attachment": ("attached", Room.ATTACHED),
}
_USER = {None: "USER", "answer": "USER answers", "rejection": "USER rejects the call", "brief": "BRIEF from an agent"}
_VIEWERS = frozenset(
    {"cat", "sed", "head", "tail", "nl", "ls", "rg", "grep", "find", "fd", "wc", "tree", "pwd", "cd", "echo", "sort"}
)
_LOG = re.compile(r"\.(?:log|out|output)\b")
_PUBLISHES = re.compile(
    r"\bgit\b[^\n|;&]{0,200}\bcommit\b|\b(?:gh|glab) (?:pr|mr|issue|release) (?:create|edit|comment)"
)
_PLAN_FILE = re.compile(r"(?i)(?:^|[/_-])(?:plans?|specs?|todo)\b.*\.md$")


@dataclass(slots=True)
class OutlineEntry:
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
    weight: float = 1
    """Its share of the detail."""
    inner: list["OutlineEntry"] = field(default_factory=list)

    def detail(self, of_outline: float) -> float:
        return min(of_outline * self.weight, max(of_outline, 1))


class Describer:
    """Turns the steps of one agent, in order, into entries that hold what the detail `ceiling` can show."""

    def __init__(self, cwd: str, ceiling: float, focus: Container[int] = (), within: str = "") -> None:
        self._cwd, self._ceiling, self._focus, self._within = cwd, ceiling, focus, within
        self._repeats = Repeats()

    def entries(self, steps: Iterable[Step]) -> Iterator[OutlineEntry]:
        shown = (step for step in steps if step.text or step.kind not in ("thinking", "text") or self._is_close)
        previous = None
        for step, following in pairwise(chain(shown, [None])):
            assert step
            yield self._entry(step, previous, following)
            previous = step

    @property
    def _is_close(self) -> bool:
        return self._ceiling >= UNFOLDED

    def _entry(self, step: Step, previous: Step | None, following: Step | None) -> OutlineEntry:
        label = f"{self._within}{step.index}"
        entry = OutlineEntry(int(label.partition(".")[0]), label, "")
        entry.weight = IN_FOCUS if step.index in self._focus else INSIDE_SUBAGENT if self._within else 1
        if action := action_of(step, self._cwd):
            self._call(entry, action)
        else:
            entry.title, room = _speech(step, previous, following)
            entry.is_heading = step.kind == "user" and not self._within
            entry.is_routine = room in (Room.THOUGHT, Room.NOTICE, Room.REMARK) and step.marker in (None, "notice")
            is_told_outside = self._within and not self._is_close and room in (Room.REQUEST, Room.CLOSING)
            self._add(entry, step.text, Room.REMARK if is_told_outside else room)
        if step.agent and not self._within:
            entry.title = f"{name(step.agent)}{f' to {name(step.to)}' if step.to else ''}, {entry.title}"
        if entry.is_heading and step.time:
            entry.title += f" {step.time:%m-%d %H:%M}"
        if step.subagent and not entry.fold:
            inside = Describer(step.subagent.cwd or self._cwd, self._ceiling, within=f"{label}.")
            entry.inner = [each for each in inside.entries(step.subagent.steps) if self._is_close or not each.fold]
        return entry

    def _call(self, entry: OutlineEntry, action: Action) -> None:
        call = action.call
        entry.title = name(call.name) + outcome(call)
        entry.is_routine = not action.went_wrong and action.kind not in ("ask", "delegate")
        if _shows_files(action) and not action.went_wrong and entry.weight <= 1:
            entry.fold = one_line(self._short(action.script or _subject(action)), 90)
        elif action.is_own_report and action.kind != "run":
            entry.fold, entry.title = "a report by rto", "a review by rto, which is no part of the work"
        if entry.fold and not self._is_close:
            return
        if self._ceiling == WHOLE or not (action.kind == "edit" and action.attempted_edits):
            self._add(entry, *self._asked(action))
        else:
            self._edits(entry, action)
        output = call.output + (f"\n{call.error}" if call.error and call.error not in call.output else "")
        if action.went_wrong:
            self._add(entry, output, Room.REPORT if action.refused else Room.FAILURE, ">")
        elif self._is_close or not (action.kind in ("edit", "plan") or "plan" in call.input):
            self._add(entry, output, _RESULTS.get(action.kind, Room.DATA), ">")

    def _asked(self, action: Action) -> tuple[str, Room]:
        given = action.call.input
        if self._ceiling == WHOLE:
            return arguments(given), Room.DATA
        if action.script:
            script = self._short(action.script)
            return script, Room.PUBLISHED if _PUBLISHES.search(script) else Room.COMMAND
        if "plan" in given and action.kind != "plan":
            return arguments(given), Room.PLAN
        return arguments(given), _ARGUMENTS.get(action.kind, Room.ARGUMENTS)

    def _edits(self, entry: OutlineEntry, action: Action) -> None:
        path, added, removed = None, 0, 0
        for edit in action.attempted_edits:
            if edit.path != path:
                path, verb = edit.path, "" if edit.kind == "change" else f"{edit.kind} "
                self._add(entry, verb + self._short(path), Room.COMMAND)
            if action.failed and not self._is_close:
                continue
            room = Room.PLAN if edit.kind == "write" and _PLAN_FILE.search(path) else Room.DIFF
            prepare = masked if room.shows(entry.detail(self._ceiling)) else str  # a secret may span lines
            before, after = prepare(edit.old).split("\n"), prepare(edit.new).split("\n")
            old, new = _only_in(before, after), _only_in(after, before)
            self._add(entry, "\n".join(old), Room.FILE, "-")
            self._add(entry, "\n".join(new), room, "+")
            added, removed = added + len(new), removed + len(old)
        if added + removed > 2:
            entry.title += f" (+{added} -{removed})"

    def _add(self, entry: OutlineEntry, text: str, room: Room, mark: str = "|") -> None:
        shorter = partial(self._repeats.without, label=entry.label, room=room.at(entry.weight))
        stays = self._is_close or room in _NEVER_NAMED
        if text:
            ceiling = entry.detail(self._ceiling)
            entry.passages.append(Passage.of(text, room, mark, ceiling, str if stays else shorter))

    def _short(self, text: str) -> str:
        """Without the working folder at its start. What remains can still be quoted."""
        for start in (f"cd {self._cwd} && ", f"cd {self._cwd}\n", f"{self._cwd}/") if self._cwd else ():
            text = text.removeprefix(start)
        return text


_ARGUMENTS = {"ask": Room.BRIEF, "delegate": Room.BRIEF, "plan": Room.NOTICE, "wait": Room.COMMAND}
_RESULTS = {
    **dict.fromkeys(("run", "wait", "read"), Room.OUTPUT),
    **dict.fromkeys(("ask", "delegate"), Room.REPORT),
}
_NEVER_NAMED = (Room.REQUEST, Room.CLOSING, Room.COMMAND, Room.OUTPUT, Room.FAILURE, Room.DIFF, Room.FILE)
"""That these come again is itself evidence."""


def name(text: str) -> str:
    """A tool's or an agent's name as one word, which no title of the outline's own is."""
    return re.sub(r"[^\w.@/-]+", "_", one_line(text, 80))


def title_of(step: Step) -> str:
    return name(step.call.name) + outcome(step.call) if step.call else _speech(step, None, None)[0]


def _speech(step: Step, previous: Step | None, following: Step | None) -> tuple[str, Room]:
    if step.kind == "user":
        queued = "" if step.typed_after is None else f" (typed after step {step.typed_after}, and read only now)"
        return _USER[step.via] + queued, Room.REQUEST
    if step.kind == "thinking":
        title = "agent thinks" if step.text else "agent thinks (withheld by the provider)"
        return title, Room.BRIEF if step.agent else Room.THOUGHT  # an orchestrator's thoughts are the plan
    if step.kind == "text":
        goes_on = following and following.kind in ("tool", "thinking", "text") and following.agent == step.agent
        to_another = step.agent and following and following.kind != "user"
        return "agent says", Room.SPEECH if to_another else Room.REMARK if goes_on else Room.CLOSING
    if step.marker == "notice" and SKILL_TITLE in step.text[:1000]:
        return "the skill that asks for this review", Room.NOTICE
    title, room = _MARKERS[step.marker or "notice"]
    is_command_body = step.marker == "notice" and previous and previous.kind == "user" and previous.text[:1] == "/"
    return title, Room.ATTACHED if is_command_body else room


def _shows_files(action: Action) -> bool:
    """It only lists, searches or prints files. A log, the state of git or a record from a service is evidence."""
    if action.checks or _LOG.search(action.label[:2000]):
        return False
    if action.kind == "run":
        return action.only_looks and all(each.name in _VIEWERS for each in action.commands)
    return action.kind in ("read", "search") and bool(action.path or "pattern" in action.call.input)


def _subject(action: Action) -> str:
    pattern = action.call.input.get("pattern")
    return pattern if isinstance(pattern, str) else action.label


def _only_in(lines: list[str], others: list[str]) -> list[str]:
    known = {"", *map(str.strip, others)}
    return [line for line in lines if line.strip() not in known]
