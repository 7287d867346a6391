"""A call as the checks that it ran, each judged by its output and its exit status."""

from collections.abc import Sequence

from rto_mcp.analysis.facts.checks.chain import Chain
from rto_mcp.analysis.facts.checks.check import Check, Outcome, Result
from rto_mcp.analysis.facts.checks.output import TAIL, Output
from rto_mcp.analysis.facts.checks.purpose import CheckKind, Purpose, kinds_named, purpose_of
from rto_mcp.analysis.facts.edits import first_text
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.analysis.facts.vocabulary import name_words, vocabulary
from rto_mcp.core.trace import Step, ToolCall


def read_checks(step: Step, is_run: bool, commands: Sequence[Command], result: Result | None = None) -> list[Check]:
    """The checks of a step's call, in the order in which they ran. A `result` stands in for the call's own."""
    if not (call := step.call):
        return []
    planned = _planned(commands) if commands else [(0, Purpose(("script",)))] if is_run else _of_tool(call)
    if not planned:
        return []
    reading = _Reading(call, commands, result or _result_of(step, call), planned)
    return [check for at, purpose in planned for check in reading.checks(at, purpose)]


def has_lost_status(call: ToolCall) -> bool:
    """A script in Codex's code mode may print only the output. The reader's flag is then a guess."""
    return call.exit_code is None and not call.fault and call.name in ("exec_command", "write_stdin", "wait")


def _result_of(step: Step, call: ToolCall) -> Result:
    has_ended = call.success is not None or bool(call.output)
    finished = has_ended and not call.background and call.fault not in ("timeout", "interrupted")
    succeeded = False if call.fault or call.exit_code else None if has_lost_status(call) else call.success
    return Result(step, call.output, succeeded, finished)


def _planned(commands: Sequence[Command]) -> list[tuple[int, Purpose]]:
    """The purposes of a script, each with the place of its command."""
    piped = {at + 1 for at, command in enumerate(commands) if command.then == "|"}
    planned = [(at, purpose_of(command)) for at, command in enumerate(commands[:50])]
    return [(at, each) for at, each in planned if each.kinds and (at not in piped or each.kinds != ("script",))]


def _of_tool(call: ToolCall) -> list[tuple[int, Purpose]]:
    """A tool such as `run_tests` is known by its name."""
    words = name_words(call.name)
    if words[:1] == ("get",) and words[1:2] in (("pipeline",), ("workflow",), ("ci",)):
        return [(0, Purpose(("ci",)))]
    if vocabulary("tools")["managing"].intersection(words[:1]) and {"results", "diagnostics"}.isdisjoint(words):
        return []
    if words[-2:] == ("push", "files"):  # a forge's tool, which commits on the remote
        return [(0, Purpose(("commit",))), (0, Purpose(("push",)))]
    if words[-1:] in (("commit",), ("push",)):
        return [(0, Purpose(("commit",) if words[-1] == "commit" else ("push",)))]
    kinds = tuple(kind for kind in kinds_named(" ".join(words)) if kind != "all" or words[0] == "run")
    if {"package", "analyze", "types", "flow"}.intersection(words) or not kinds:
        return []
    target = first_text(call.input, ("filter", "pattern", "test", "test_name", "file", "path"))
    is_narrow = "." in target.strip("./") or (bool(target) and "path" not in call.input)
    return [(0, Purpose(kinds, "narrow", (target,)) if is_narrow else Purpose(kinds))]


class _Reading:
    """Shares one output and one exit status among the commands of a call."""

    def __init__(
        self, call: ToolCall, commands: Sequence[Command], result: Result, planned: Sequence[tuple[int, Purpose]]
    ) -> None:
        self._call, self._commands, self._result, self._planned = call, commands, result, planned
        self._output = Output(result.text)
        self._chain = Chain(commands, result.succeeded, self._output.text)

    def checks(self, at: int, purpose: Purpose) -> list[Check]:
        command = self._commands[at].text if self._commands else self._call.name
        checks = []
        for kind in self._kinds(purpose):
            alone = len(purpose.kinds) == 1 or kind == purpose.kinds[-1] == "test"
            outcome, evidence = self._outcome(at, kind, alone)
            check = Check(kind, outcome, self._result.step, command, evidence, purpose, purpose.scope)
            is_by_output = kind not in purpose.kinds and check.went_wrong
            if is_by_output and vocabulary("programs")["viewing"] & {*command.split()[:6]}:
                check.outcome = "unknown"  # it only shows an old log
            check.is_certain = self._is_certain(at, check)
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
        if check.scope == "part" and check.purpose.targets and self._output.sign("test", "subset"):
            check.scope = "narrow"
        is_piped = any(command.then == "|" for command in self._commands)
        check.is_read_whole = not is_piped and len(self._result.text) < TAIL and "truncated" not in self._result.text

    def _is_certain(self, at: int, check: Check) -> bool:
        """Several runs in one call share their output, and a task may print the failures of its fixtures."""
        if not check.went_wrong:
            return True
        is_looped = check.kind != "commit" and "$" in check.command
        if is_looped or sum(check.kind in purpose.kinds for _, purpose in self._planned) > 1:
            return False
        status = self._chain.status(at)
        if check.outcome != "failed" or (status is False and (len(self._planned) == 1 or self._chain.fallback(at))):
            return True
        is_last_word = check.evidence in self._result.text[-600:]
        words = self._failing(check.kind) or (len(self._planned) == 1 and self._output.sign("any", "gave_up"))
        return bool(words) and (not status or is_last_word or check.kind == "ci")

    def _outcome(self, at: int, kind: CheckKind, alone: bool) -> tuple[Outcome, str]:
        """`alone` says that a failure of the command is a failure of this kind of check."""
        output, fault = self._output, self._call.fault
        if fault and fault not in ("timeout", "interrupted"):
            return "not_started", output.last_line
        status = self._chain.status(at)
        if kind == "script" and status and self._result.finished:
            return "passed", output.last_line
        good, bad = self._passing(kind), self._failing(kind)
        if not (bad or good or status) and kind == "test":
            bad = output.sign("test", "crossed")
        if bad and not (status and self._is_overruled(kind, good)):
            return "failed", bad
        if kind == "ci":  # the status is that of the look-up
            return ("passed", good) if good and "pending" not in output.text else ("unknown", "")
        if not self._result.finished and not (kind == "test" and output.tally):
            return "running", output.last_line
        if kind == "test" and (not good or "BUILD" in good) and (nothing := self._nothing_ran()):
            return "empty", nothing
        if status:
            return self._clean_exit(kind, good)
        if good:
            return self._good_words(at, good, status, alone)
        return self._no_words(at, kind, status, alone)

    def _clean_exit(self, kind: CheckKind, good: str) -> tuple[Outcome, str]:
        """A wrapper or a script can swallow the status of what it ran."""
        output = self._output
        if not good and len(self._planned) == 1:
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
        if shown_by_another := self._by_neighbours(at, kind):
            return shown_by_another
        is_only = alone and len(self._planned) == 1
        if (missing := output.sign("any", "not_started")) and (is_only or self._is_named(at, missing)):
            return "not_started", missing
        error = output.sign("any", "gave_up") or output.sign("any", "error")
        if is_only and kind == "test" and "ModuleNotFoundError" in error and self._planned[0][1].scope != "script":
            return "not_started", error
        if status is False and (alone or self._chain.fallback(at)):
            return "failed", error or self._chain.fallback(at) or output.last_line
        if status is None and kind != "script" and output.sign("any", "complaint") == output.last_line:
            error = error or output.last_line
        if error and is_only:
            return "failed", error
        is_silent = kind in ("build", "lint", "types") and self._result.succeeded and not error
        shown = not self._commands or not self._commands[at].writes
        return ("passed", "") if is_silent and shown and output.text.count("\n") < 2 else ("unknown", "")

    def _by_neighbours(self, at: int, kind: CheckKind) -> tuple[Outcome, str] | None:
        """In `a && b`, the output of `b` shows that `a` passed, and a failure of `a` that `b` never started."""
        for place, other in ((place, other) for place, purpose in self._planned for other in purpose.kinds):
            if other != kind and self._chain.is_linked(at, place) and (self._passing(other) or self._failing(other)):
                return "passed", ""
            if self._chain.is_linked(place, at) and (bad := self._failing(other)):
                return "not_started", bad
        return None

    def _passing(self, kind: CheckKind) -> str:
        if kind == "test" and (tally := self._output.tally):
            return "" if tally.passed == 0 else tally.line
        return self._output.sign(kind, "passed")

    def _failing(self, kind: CheckKind) -> str:
        if kind == "test" and (tally := self._output.tally) and tally.failed:
            return tally.line
        if kind == "all":
            return self._failing("test") or self._failing("lint") or self._failing("types") or self._failing("build")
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

    def _is_named(self, at: int, line: str) -> bool:
        return bool(self._commands) and any(word in line for word in self._commands[at].words[:3] if len(word) > 2)
