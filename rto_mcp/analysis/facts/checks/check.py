"""A call as the checks that it ran, each judged by its output and its exit status."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rto_mcp.analysis.facts.actions import Action, name_words
from rto_mcp.analysis.facts.checks.output import Output
from rto_mcp.analysis.facts.checks.purpose import CheckKind, Purpose, Scope, kinds_named, purpose_of
from rto_mcp.analysis.facts.edits import first_text
from rto_mcp.core.trace import Step

Outcome = Literal["passed", "failed", "not_started", "empty", "running", "unknown"]
"""`empty` found no tests. `running` had not finished: it is in the background, timed out or was interrupted."""

_QUIET = frozenset({"cd", "export", "source", ".", "set", "echo", "printf", "true", "pushd", "popd", "conda", "sleep"})
_NOT_RUNNING = frozenset({"list", "get", "read", "create", "add", "delete", "update", "find", "search", "generate"})
_ECHOED_STATUS = re.compile(
    r"(?im)^(?:\W{0,9}\w{0,20}[ _]?(?:exit|status|rc|code|result)[\w ]{0,12}[:= ] ?)?(\d{1,3})\W{0,9}$"
)


@dataclass(slots=True)
class Check:
    """One run of tests, a build, a linter, a type checker, a commit, a push or some other program."""

    kind: CheckKind
    outcome: Outcome
    step: Step
    """The step that shows the outcome."""
    command: str
    evidence: str = ""
    """The line of that step that shows it."""
    purpose: Purpose = Purpose()
    scope: Scope = "whole"
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    hidden: bool = False
    """It failed, yet the call reported success, as it does after `| tail` or `|| true`."""
    order: int = 0
    """Its place among the checks and changes of the run, by when it started."""
    baseline: bool = False
    """It ran while the agent's changes were stashed."""
    reverted: bool = False
    """It ran just after a file was taken back from git."""

    @property
    def went_wrong(self) -> bool:
        return self.outcome in ("failed", "not_started", "empty")


@dataclass(slots=True)
class Result:
    """How a call ended. For a background task, it comes from a later step."""

    step: Step
    text: str
    succeeded: bool | None
    finished: bool = True


def checks_of(action: Action, result: Result | None = None) -> list[Check]:
    """The checks of a call, in the order in which they ran."""
    planned = _planned(action)
    if not planned:
        return []
    call = action.call
    if result is None:
        finished = not call.background and call.fault not in ("timeout", "interrupted") and call.success is not None
        finished = finished or (bool(call.output) and not call.background and not call.fault)
        result = Result(action.step, call.output, False if action.failed else call.success, finished)
    reading = _Reading(action, result, planned)
    return [check for at, purpose in planned for check in reading.checks(at, purpose)]


def _planned(action: Action) -> list[tuple[int, Purpose]]:
    """The purposes of a call, each with the place of its command."""
    if action.commands:
        commands = action.commands
        piped = {at + 1 for at, command in enumerate(commands) if command.then == "|"}
        planned = [(at, purpose_of(command)) for at, command in enumerate(commands[:50])]
        return [(at, each) for at, each in planned if each.kinds and (at not in piped or each.kinds != ("script",))]
    if action.kind == "run":
        return [(0, Purpose(("script",)))]
    words = name_words(action.call.name)
    if action.kind != "other" or (
        _NOT_RUNNING.intersection(words[:1]) and not {"results", "diagnostics"}.intersection(words)
    ):
        return []
    if words[-1:] in (("commit",), ("push",)):
        return [(0, Purpose(("commit",) if words[-1] == "commit" else ("push",)))]
    kinds = tuple(kind for kind in kinds_named(" ".join(words)) if kind != "all" or words[0] == "run")
    if {"package", "analyze", "types", "flow"}.intersection(words) or not kinds:
        return []
    target = first_text(action.call.input, ("filter", "pattern", "test", "test_name", "file", "path"))
    is_narrow = "." in target.strip("./") or (bool(target) and "path" not in action.call.input)
    return [(0, Purpose(kinds, "narrow", (target,)) if is_narrow else Purpose(kinds))]


class _Reading:
    """Shares one output and one exit status among the commands of a call."""

    def __init__(self, action: Action, result: Result, planned: Sequence[tuple[int, Purpose]]) -> None:
        self._action, self._result, self._planned = action, result, planned
        self._commands = action.commands
        self._output = Output(result.text)

    def checks(self, at: int, purpose: Purpose) -> list[Check]:
        command = self._commands[at].text if self._commands else self._action.call.name
        checks = []
        for kind in self._kinds(purpose):
            outcome, evidence = self._outcome(
                at, kind, alone=len(purpose.kinds) == 1 or (kind == purpose.kinds[-1] == "test")
            )
            check = Check(kind, outcome, self._result.step, command, evidence, purpose, purpose.scope)
            if kind not in purpose.kinds and self._status(at) and not (purpose.is_task or purpose.program):
                check.outcome = "unknown" if check.went_wrong else outcome  # it may only be showing an old log
            check.hidden = check.went_wrong and bool(self._result.succeeded)
            if kind == "test":
                self._count(check)
            checks.append(check)
        return checks

    def _kinds(self, purpose: Purpose) -> tuple[CheckKind, ...]:
        """Whatever prints a test summary ran tests."""
        if "test" in purpose.kinds or purpose.kinds[0] in ("lint", "types", "push", "ci"):
            return purpose.kinds
        if any("test" in other.kinds for _, other in self._planned):
            return purpose.kinds
        output = self._output
        if not output.tally and (purpose.kinds == ("commit",) or not output.sign("test", "ran")):
            return purpose.kinds
        return ("test",) if purpose.kinds == ("script",) else (*purpose.kinds, "test")

    def _count(self, check: Check) -> None:
        if tally := self._output.tally:
            check.passed, check.failed, check.skipped = tally.passed, tally.failed, tally.skipped
        if check.scope in ("whole", "part") and check.outcome == "passed" and self._output.sign("test", "subset"):
            check.scope = "narrow" if check.purpose.targets else "part"

    def _outcome(self, at: int, kind: CheckKind, alone: bool) -> tuple[Outcome, str]:
        output, fault = self._output, self._action.call.fault
        if fault and fault not in ("timeout", "interrupted"):
            return "not_started", output.last_line
        status = self._status(at)
        good, bad = self._passing(kind), self._failing(kind)
        if bad and not (status and self._is_overruled(kind, good)):
            return "failed", bad
        if kind == "ci":  # the status is that of the look-up
            return ("passed", good) if good and "pending" not in output.text else ("unknown", "")
        if not self._result.finished and not (kind == "test" and output.tally):
            return "running", output.last_line
        if kind == "test" and not good and (nothing := self._nothing_ran()):
            return "empty", nothing
        if status:
            return self._clean_exit(kind, good)
        if good:
            return self._good_words(at, good, status, alone)
        return self._no_words(at, kind, status, alone)

    def _clean_exit(self, kind: CheckKind, good: str) -> tuple[Outcome, str]:
        """A wrapper or a script can swallow the status of what it ran."""
        output = self._output
        if not good and len(self._planned) == 1 and kind != "script":
            if missing := output.sign("any", "not_started"):
                return "not_started", missing
            if error := output.sign("any", "gave_up"):
                return "failed", error
            if error := output.sign("any", "error"):
                return "unknown", error
        return "passed", good or output.last_line

    def _good_words(self, at: int, good: str, status: bool | None, alone: bool) -> tuple[Outcome, str]:
        """Something passed, but the status does not confirm it."""
        output = self._output
        gave_up = output.sign("any", "gave_up")
        if not alone or len(self._planned) > 1 or (status is None and not gave_up):
            crash = output.sign("any", "error")
            crashed = crash and crash == output.last_line and at == self._planned[-1][0] and not output.tally
            return ("failed", crash) if crashed else ("passed", good)
        return ("unknown", good) if output.tally else ("failed", gave_up or output.last_line)

    def _no_words(self, at: int, kind: CheckKind, status: bool | None, alone: bool) -> tuple[Outcome, str]:
        """Nothing in the output is known to come from this check, and the status is a failure or is hidden."""
        output = self._output
        for place, purpose in self._planned:
            for other in purpose.kinds:
                if place != at and self._is_chained(min(at, place), max(at, place)):
                    if place > at and (self._passing(other) or self._failing(other)) and other != kind:
                        return "passed", ""
                    if place < at and (bad := self._failing(other)):
                        return "not_started", bad
        is_only = alone and len(self._planned) == 1
        if (missing := output.sign("any", "not_started")) and (is_only or self._is_named(at, missing)):
            return "not_started", missing
        error = output.sign("any", "gave_up") or output.sign("any", "error")
        if is_only and kind == "test" and "ModuleNotFoundError" in error and self._planned[0][1].scope != "script":
            return "not_started", error
        if status is False and (alone or self._fallback(at)):
            return "failed", error or self._fallback(at) or output.last_line
        if error and is_only:
            return "failed", error
        is_silent = kind in ("build", "lint", "types") and self._result.succeeded and not error
        shown = not self._commands or not self._commands[at].writes
        return ("passed", "") if is_silent and shown and output.text.count("\n") < 2 else ("unknown", "")

    def _passing(self, kind: CheckKind) -> str:
        if kind == "test" and (tally := self._output.tally):
            return "" if tally.passed == 0 else tally.line
        return self._output.sign(kind, "passed")

    def _failing(self, kind: CheckKind) -> str:
        if kind == "test" and (tally := self._output.tally) and tally.failed:
            return tally.line
        if kind == "all":
            return next(filter(None, map(self._failing, ("test", "lint", "types", "build"))), "")
        return self._output.sign(kind, "failed")

    def _is_overruled(self, kind: CheckKind, good: str) -> bool:
        """Whether words of failure are mere noise beside a status of success."""
        if kind in ("test", "all"):
            tally = self._output.tally
            return tally.ends_clean if tally else self._output.last_line == good
        return kind != "ci" and (bool(good) or len(self._planned) > 1)

    def _nothing_ran(self) -> str:
        tally = self._output.tally
        return self._output.sign("test", "empty") or (tally.line if tally else "")

    def _status(self, at: int) -> bool | None:
        """Whether the command at this place succeeded, as far as the status of the whole call shows it."""
        succeeded, commands = self._result.succeeded, self._commands
        if not commands:
            return succeeded
        if commands[at].nested:
            return None
        if self._fallback(at):
            return False
        if commands[at].then == ";" and "$?" in "".join(command.text for command in commands[at + 1 : at + 2]):
            echoed = _ECHOED_STATUS.findall(self._output.text)
            return echoed[-1] == "0" if echoed else None
        if commands[at].then == "&&" and self._echoed(at + 1):
            return True
        if not self._is_chained(at, len(commands) - 1):
            return None
        # If the last link of a chain is not what failed, it never ran: either way it did not pass.
        return succeeded if succeeded or all(command.name in _QUIET for command in commands[at + 1 :]) else None

    def _is_chained(self, first: int, last: int) -> bool:
        """Whether `last` runs only if `first` succeeded. The pipe of a command in between changes nothing."""
        joints = [command.then for command in self._commands[first:last]]
        return not joints or (joints[0] == "&&" and set(joints) <= {"&&", "|"})

    def _fallback(self, at: int) -> str:
        """The words of `|| echo ...` after the command, if they were printed."""
        commands = self._commands
        while at + 2 < len(commands) and commands[at].then == "&&" and commands[at + 1].name == "echo":
            at += 1
        return self._echoed(at + 1) if commands and commands[at].then == "||" else ""

    def _echoed(self, at: int) -> str:
        """The words of the `echo` at this place, if the output ends with them."""
        words = "".join(" ".join(each.operands).strip() for each in self._commands[at : at + 1] if each.name == "echo")
        return words if words and self._output.text.rstrip().rpartition("\n")[2].strip() == words else ""

    def _is_named(self, at: int, line: str) -> bool:
        return bool(self._commands) and any(word in line for word in self._commands[at].words[:3] if len(word) > 2)
