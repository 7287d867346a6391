"""Code mode, in which the model's one tool, `exec`, runs a script that calls the others.

A script's calls become the steps, and the script itself becomes one only if it failed or could not be read. What a
call did is taken from Codex's record of it where there is one, and otherwise from the script and what it printed.
"""

import re
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rto_mcp.core.trace import Step
from rto_mcp.readers.builder import Builder, Outcome, Place
from rto_mcp.readers.content import text_of
from rto_mcp.readers.formats.codex.actions import RecordedAction, outcome_of
from rto_mcp.readers.last_words import seems_failed
from rto_mcp.readers.outcomes import exited, fault_in
from rto_mcp.readers.values import Object, dig, integer, mapping, parsed, sequence, string

if TYPE_CHECKING:
    from rto_mcp.readers.formats.codex.printed import Printed, Printout
    from rto_mcp.readers.formats.codex.script import Script, ScriptCall

SCRIPT = "code_mode"
"""The name of a script as a step. Its own, `exec`, would pass for a shell."""
MAX_REMEMBERED = 100

_COMMANDS = ("exec_command", "write_stdin")
_CALLS_TOOLS = re.compile(r"\btools\??(?:\.\w+|\[[^\]\n]{1,100}\])\s*\(")
_HEADER = re.compile(r"Script (\w+)(?: with cell ID (\S+))?\n(?:Wall time:? (\d{1,9}(?:\.\d+)?)[^\n]*\n)?Output:\n?")
_OWN_ERROR = re.compile(r"(?:Syntax|Type|Reference|Range)Error\b")
_NO_SUCH_TOOL = re.compile(r"TypeError: tools\.(\w+) is not a function")


@dataclass(eq=False)
class _Part:
    """One call of a script."""

    tool: str
    arguments: Any
    call: "ScriptCall | None" = None
    action: RecordedAction | None = None
    task: str = ""
    """The id under which its step was left running."""
    is_done: bool = False
    key: str = ""
    """Under which its step waits, if that was made before the script's answer."""


@dataclass
class _Cell:
    """One run of a script, which may outlast the call that began it."""

    id: str
    script: "Script"
    printout: "Printout"
    parts: list[_Part]
    itself: _Part
    """The script as a step."""
    seconds: float = 0
    is_shown: bool = False
    """Whether it has steps, though it has no answer."""


@dataclass
class _Report:
    """The answer to an `exec` or a `wait`."""

    status: str
    cell: str = ""
    seconds: float = 0
    blocks: list[str] = field(default_factory=list)
    error: str = ""
    is_familiar: bool = True


class CodeMode:
    def __init__(self, out: Builder) -> None:
        self._out = out
        self._asked: dict[str, tuple[_Cell, Place]] = {}
        """By the id of the `exec` or `wait` that has no answer yet."""
        self._running: OrderedDict[str, _Cell] = OrderedDict()
        self._answered: OrderedDict[str, None] = OrderedDict()
        self._tasks: OrderedDict[str, str] = OrderedDict()
        """The id under which each command was left running, by its session's id or else its text."""
        self._endings: list[str] = []
        """Reports of commands that ended during a script, which follow its steps."""
        self._has_actions = False

    @property
    def is_waiting(self) -> bool:
        return bool(self._asked)

    def call(self, item: Object) -> bool:
        """Take an item if it begins a script, or waits for one."""
        source, id = item.get("input"), string(item.get("call_id"))
        if isinstance(source, str) and _is_script(string(item.get("name")), source):
            cell = _begin(id, source)
        elif self._running and (name := string(dig(parsed(item.get("arguments")), "cell_id"))) in self._running:
            cell = self._running[name]
        else:
            return False
        if len(self._asked) >= MAX_REMEMBERED:
            self.give_up()
        cell.is_shown = False
        self._asked[id] = (cell, self._out.place())
        return True

    def output(self, item: Object) -> list[Step] | None:
        """Take an item if it answers one of those, and give the steps that it completes."""
        id = string(item.get("call_id"))
        if id not in self._asked and id not in self._answered:
            return None
        if id not in self._asked or item.get("name"):  # the script sent this with `notify`
            self._out.marker("notice", text_of(item.get("output")))
            return []
        _remember(self._answered, id, None)
        cell, place = self._asked.pop(id)
        report = _report(item.get("output"))
        if report.status == "running":
            _remember(self._running, report.cell, cell)
        elif self._running:
            self._running = OrderedDict((name, other) for name, other in self._running.items() if other is not cell)
        return self._add_steps(id, cell, place, report)

    def action(self, action: RecordedAction) -> None:
        """Give a record to the call that it belongs to."""
        self._has_actions = self._has_actions or action.tool == "exec_command"
        asked = [cell for cell, _ in self._asked.values()]
        parts = [part for cell in (*asked, *self._running.values()) for part in cell.parts if _is_open(part)]
        part = next((part for part in parts if _is_same(part, action)), None)
        task = self._tasks.get(action.process) or self._tasks.get(string(dig(action.arguments, "cmd")))
        if task:
            self._tasks = OrderedDict((key, other) for key, other in self._tasks.items() if other != task)
        tool = "write_stdin" if task else action.tool
        part = part or next((part for part in parts if part.tool == tool and not _is_exact(part)), None)
        if part:
            part.action = action
            if part.tool == "write_stdin":
                part.arguments = _naming(part.arguments, task or action.process)
            elif not _is_exact(part):
                part.arguments = action.arguments
        elif task:  # it ended while nobody was waiting for it
            status = f"<exit_code>{action.outcome.exit_code}</exit_code>"
            self._endings.append(f"<task-id>{task}</task-id>\n{status}\n{action.outcome.text}")
            if not asked:
                self._add_endings()
        elif asked:
            asked[0].parts.append(_Part(action.tool, action.arguments, action=action))
        else:
            self._out.result(self._out.call(action.id, action.tool, action.arguments), action.outcome)

    def show_unanswered(self) -> None:
        """Add the calls of the scripts that have no answer so far, with what is known of them."""
        for id, (cell, place) in self._asked.items():
            if not cell.is_shown:
                self._add_steps(id, cell, place, _Report("unanswered"))
                cell.is_shown = True

    def give_up(self) -> None:
        if self._asked:
            self.show_unanswered()
            self._asked.clear()

    def _add_steps(self, id: str, cell: _Cell, place: Place, report: _Report) -> list[Step]:
        cell.seconds += report.seconds
        cell.printout.add(report.blocks)
        culprit = _culprit(cell, report)
        asking: list[tuple[_Part, tuple[str, Any], Outcome | None]] = []
        is_unread = not cell.script.is_whole
        for number, part in enumerate(cell.parts):
            printed = cell.printout.results.get(number)
            if part.is_done:
                continue
            if not (part.action or part is culprit or self._has_run(part, printed, report)):
                is_unread |= report.status == "completed"
            elif part.call and not part.call.is_known and not part.action:
                is_unread = True
            elif not (part.task and report.status == "running" and not (part.action or printed) and asking):
                asking.append((part, self._asking(part), self._outcome(cell, number, report, part is culprit)))
        is_unread = is_unread and not self._has_actions and not any(part.action for part in cell.parts)
        if is_unread and not (cell.itself.task or cell.itself.key or report.error.startswith("SyntaxError")):
            self._out.coverage.opaque_calls += 1
            self._out.skip("script", "whose calls could not all be read", harmless=True)
        elif not (report.is_familiar or self._has_actions):
            self._out.coverage.opaque_calls += len(asking)
        if is_unread or (report.error and not culprit) or not (asking or cell.is_shown) or cell.itself.key:
            asking.append((cell.itself, self._asking(cell.itself), _own_outcome(report, cell.id)))
            cell.itself.task = cell.id if report.status == "running" else ""
        cell.printout.clear()
        return self._add(id, place, asking)

    def _add(self, id: str, place: Place, asking: list[tuple[_Part, tuple[str, Any], Outcome | None]]) -> list[Step]:
        """The calls stand where the script does, and their results where its answer does."""
        out, here = self._out, self._out.place()
        out.at(*place)
        for number, (part, call, _) in enumerate(asking):
            part.key = part.key or out.call(f"{id}.{number}" if number or id in out.open_calls else id, *call)
        out.at(*here)
        steps: list[Step] = []
        for part, _, outcome in asking:
            if outcome:
                steps += filter(None, [out.result(part.key, outcome)])
                part.key = ""
        self._add_endings()
        return steps

    def _add_endings(self) -> None:
        while self._endings:
            self._out.marker("task_result", self._endings.pop(0))

    def _has_run(self, part: _Part, printed: "Printed | None", report: _Report) -> bool:
        """Whether a call that Codex has no record of was made. After an error, only what was printed can tell."""
        if printed or part.task:
            return True
        return bool(part.call and part.call.is_certain) and not report.error

    def _asking(self, part: _Part) -> tuple[str, Any]:
        """A call that is a step already goes on as a poll of its task."""
        if part.tool == "write_stdin":
            task = part.task or self._tasks.get(string(dig(part.arguments, "session_id")))
            return part.tool, _naming(part.arguments, task) if task else part.arguments
        return ("wait", {"task_id": part.task}) if part.task else (part.tool, part.arguments)

    def _outcome(self, cell: _Cell, number: int, report: _Report, is_culprit: bool) -> Outcome | None:
        part, printed = cell.parts[number], cell.printout.results.get(number)
        is_alone, rest = len(cell.parts) == 1, "\n".join(cell.printout.rest)
        if printed is None and is_alone and rest:
            printed = cell.printout.assign(number, rest)
        output = printed.output if printed else None
        text = rest if output is None else output
        if part.action:
            part.is_done = True
            is_poll = part.tool == "write_stdin" and output is not None
            return part.action.outcome._replace(text=text) if is_poll else part.action.outcome
        if is_culprit:
            outcome = outcome_of(report.error, part.tool, part.arguments, failed=True)
            return outcome._replace(fault="unknown_tool") if _NO_SUCH_TOOL.match(report.error) else outcome
        if report.status == "unanswered":
            return None
        if printed and printed.exit_code is not None:
            part.is_done = True
            return exited(text, printed.exit_code, fault_in(text, printed.exit_code))
        if report.status == "terminated" and not printed:
            return Outcome(text, False, fault="interrupted")
        if (report.status == "running" and not printed) or self._goes_on(cell, part, printed):
            return Outcome(text, background=self._leave_running(cell, number, printed, report))
        part.is_done = True
        if output is None and not is_alone:
            return Outcome(text)  # it may be another call's
        return (
            Outcome(text, not seems_failed(_command(part), text))
            if part.tool in _COMMANDS
            else outcome_of(text, part.tool, part.arguments)
        )

    def _goes_on(self, cell: _Cell, part: _Part, printed: "Printed | None") -> bool:
        """Whether a command outlasted its call. A script need not print that, but then it took all the time it had."""
        if part.tool not in _COMMANDS:
            return False
        if printed and printed.shows_session:
            return printed.session_id is not None
        if self._has_actions and part.tool == "exec_command":
            return True
        return len(cell.parts) == 1 and cell.seconds >= _patience(part) - 0.05

    def _leave_running(self, cell: _Cell, number: int, printed: "Printed | None", report: _Report) -> str:
        part = cell.parts[number]
        session = string(dig(part.arguments, "session_id")) or string(printed and printed.session_id)
        part.task = part.task or self._tasks.get(session) or session or f"{cell.id}.{number}"
        part.is_done = bool(printed)
        if key := session or (string(dig(part.arguments, "cmd")) if report.status != "running" else ""):
            _remember(self._tasks, key, part.task)
        return part.task


def _is_script(tool: str, source: str) -> bool:
    return tool == "exec" or (tool != "apply_patch" and bool(_CALLS_TOOLS.search(source)))


def _begin(id: str, source: str) -> _Cell:
    from rto_mcp.readers.formats.codex.printed import Printout
    from rto_mcp.readers.formats.codex.script import read_script

    script = read_script(source)
    parts = [_Part(call.tool, call.arguments, call) for call in script.calls]
    return _Cell(id, script, Printout(script.prints), parts, _Part(SCRIPT, {"script": source}))


def _report(output: Any) -> _Report:
    blocks = [text_of(block) for block in sequence(output) or [output]]
    if not (header := _HEADER.match(blocks[0])):
        text = "\n".join(blocks)
        if fault := fault_in(text):
            return _Report("terminated") if fault == "interrupted" else _Report("failed", error=text)
        return _Report("completed", blocks=blocks, is_familiar=False)
    blocks[:1] = filter(None, [blocks[0][header.end() :]])
    report = _Report(header[1], header[2] or "", float(header[3] or 0), blocks)
    if report.status == "failed":
        printed, found, error = (blocks.pop() if blocks else "").rpartition("Script error:\n")
        blocks += filter(None, [printed if found else error])
        report.error = error if found else "The script failed."
    return report


def _culprit(cell: _Cell, report: _Report) -> _Part | None:
    """The call whose failure ended the script: the one that the error names, or else the first with no result."""
    unknown = _NO_SUCH_TOOL.match(report.error)
    if not report.error or (_OWN_ERROR.match(report.error) and not unknown):
        return None
    if refused := [part for part in cell.parts if part.action and part.action.outcome.fault]:
        return refused[0]
    printed = cell.printout.results
    left = [part for at, part in enumerate(cell.parts) if not (part.action or part.is_done or at in printed)]
    named = [part for part in left if part.tool in report.error[:100]]
    culprit = next(iter(named or left), None)
    for part in left[: left.index(culprit)] if culprit else ():  # those before it ran
        if part.call and part.call.is_certain:
            cell.printout.assign(cell.parts.index(part), "")
    return culprit


def _own_outcome(report: _Report, task: str) -> Outcome | None:
    if report.status == "unanswered":
        return None
    text = "\n".join([*report.blocks, report.error]).strip()
    if report.error.startswith("SyntaxError"):
        return Outcome(text, False, fault="invalid_input")
    return Outcome(text, not report.error, background=task if report.status == "running" else None)


def _patience(part: _Part) -> float:
    """The seconds for which Codex lets a call wait for its command."""
    asked = (integer(dig(part.arguments, "yield_time_ms")) or 0) / 1000
    if part.tool == "exec_command":
        return min(asked or 10, 30)
    return min(asked or 0.25, 30) if dig(part.arguments, "chars") else min(max(asked, 5), 300)


def _is_same(part: _Part, action: RecordedAction) -> bool:
    if part.tool == "write_stdin":
        return action.process == string(dig(part.arguments, "session_id"))
    return part.tool == action.tool and (part.tool != "exec_command" or _command(part) == action.arguments["cmd"])


def _command(part: _Part) -> str:
    return string(dig(part.arguments, "cmd"))


def _is_exact(part: _Part) -> bool:
    return bool(part.call and part.call.is_exact)


def _is_open(part: _Part) -> bool:
    return not (part.action or part.is_done)


def _naming(arguments: Any, task: str) -> Object:
    """A poll's arguments, with the id of its task where that is not the session's."""
    arguments = mapping(arguments)
    return arguments if string(arguments.get("session_id")) == task else {**arguments, "task_id": task}


def _remember(known: OrderedDict[str, Any], key: str, value: Any) -> None:
    known[key] = value
    if len(known) > MAX_REMEMBERED:
        known.popitem(last=False)
