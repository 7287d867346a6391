"""Which checks a call or a stop would break, given the run so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace

from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import Action, action_of
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.checks.chain import Chain
from rto_mcp.analysis.facts.edits import Edit, shell_edits
from rto_mcp.analysis.facts.paths import is_scratch, relative
from rto_mcp.analysis.facts.record import Record, starts_turn
from rto_mcp.analysis.facts.shell import Command, parse
from rto_mcp.core.guard_checks import STOP, GuardCheck
from rto_mcp.enforcing.patterns import is_run_of, names_command, names_path
from rto_mcp.enforcing.pushes import branch_shown, spelt_out


@dataclass(frozen=True, slots=True)
class Violation:
    check: GuardCheck
    fact: str
    """One sentence on what breaks it."""
    words: str = ""
    """The part of the call that shows it. Empty for a stop."""
    has_failed: bool = False
    """The run that is due was tried after the last edit, and failed."""


@dataclass(frozen=True, slots=True)
class _Debt:
    """One command of a `run` that is due."""

    path: str
    is_of_this_turn: bool = True
    outcome: str = ""
    """Of its latest start since the edit."""


_Debts = dict[tuple[GuardCheck, int], _Debt]
"""By check, and by the place of the command in its `run`."""

_STATES = {
    "": "has not been run",
    "running": "has not finished",
    "unknown": "has not been seen to pass (a pipe or a later command hid its status)",
}


class Enforcer:
    """Follows a run, and remembers which runs are due. `root` is where the paths of the checks start."""

    def __init__(self, checks: Sequence[GuardCheck], root: str = "") -> None:
        self.checks, self._root = checks, root
        self._runs = [check for check in checks if check.run]
        self._debts: _Debts = {}

    def fork(self) -> Enforcer:
        """For a subagent, which owes what its parent owes, or for calls that are not yet on record."""
        other = copy(self)
        other._debts = dict(self._debts)
        return other

    def add(self, record: Record) -> None:
        """Take the record's latest step."""
        if not self._runs:
            return
        if starts_turn(record.step):
            self._debts = {key: replace(debt, is_of_this_turn=False) for key, debt in self._debts.items()}
        if inner := record.step.subagent:
            for action in filter(None, (action_of(step, inner.cwd or record.header.cwd) for step in inner.steps)):
                self.add_call(action)
            return
        if record.action:
            self.add_call(record.action)
        for result in record.checks.new if not (record.action and record.action.checks) else ():
            self._hear_of(result)

    def add_call(self, action: Action) -> None:
        """Take a call that was made, or is being made."""
        if action.refused or not self._runs:
            return
        chain = Chain(action.commands, action.call.success, action.call.output)
        for at, edits in enumerate(_edits_by_command(action)):
            if action.commands:
                for key in self._paid_by(action.commands[at]):
                    self._settle(key, _outcome(action, chain, at))
            self._owe(edits if action.edits else (), action.folder)

    def violations(self, action: Action, branch_in: Callable[[str], str] | None = None) -> list[Violation]:
        """What the call would break. `branch_in` gives the branch of a folder; a recorded push shows its own."""
        if not self.checks or not (action.commands or action.attempted_edits):
            return []
        commands = list(spelt_out(action, branch_in or (lambda _: branch_shown(action))))
        found = [*self._forbidden(action, commands), *self.fork()._too_early(action, commands)]
        return list({each.check: each for each in reversed(found)}.values())[::-1]

    def due_at_stop(self) -> list[Violation]:
        """A turn that edited nothing of a check's is not held for what an earlier one left."""
        due = {key[0]: (key, debt) for key, debt in reversed(self._debts.items()) if debt.is_of_this_turn}
        return [self._overdue(*due[check]) for check in self._runs if check in due and check.before == STOP]

    def _forbidden(self, action: Action, commands: Sequence[Command]) -> Iterator[Violation]:
        for check in self.checks:
            for command in commands if check.never_run else ():
                if names_command(check.never_run, command):
                    yield Violation(check, f"The call runs {code(command.text)}.", command.text)
            for edit in action.attempted_edits if check.never_edit else ():
                if edit.kind != "restore" and self._names(check.never_edit, edit):
                    verb = "deletes" if edit.kind == "delete" else "edits"
                    fact = f"The call {verb} {code(relative(edit.path, self._root))}."
                    yield Violation(check, fact, action.mention(edit.path))

    def _too_early(self, action: Action, commands: Sequence[Command]) -> Iterator[Violation]:
        """In `make test && git push` the push waits for the run by itself."""
        chain, since = Chain(commands, None, ""), dict.fromkeys(self._debts, 0)
        for at, (command, edits) in enumerate(zip(commands, _edits_by_command(action), strict=False)):
            for key, debt in self._debts.items():
                if key[0].before != STOP and names_command(key[0].before, command):
                    linked = (commands[each] for each in range(since[key], at) if chain.is_linked(each, at))
                    if not any(key in self._paid_by(each) for each in linked):
                        yield self._overdue(key, debt, command.text)
            since |= dict.fromkeys(self._owe(edits, action.folder), at + 1)

    def _overdue(self, key: tuple[GuardCheck, int], debt: _Debt, words: str = "") -> Violation:
        run, path = parse(key[0].run)[key[1]].text, relative(debt.path, self._root)
        fact = f"{code(run)} {_STATES.get(debt.outcome, 'has failed')} since {code(path)} was edited."
        return Violation(key[0], fact, words, has_failed=debt.outcome not in _STATES)

    def _owe(self, edits: Iterable[Edit], folder: str) -> _Debts:
        new = {
            (check, place): _Debt(edit.path)
            for edit in edits
            for check in self._runs
            if self._names(check.when_edited or "**", edit) and not is_scratch(edit.path, self._root or folder)
            for place in range(len(parse(check.run)))
            if parse(check.run)[place].name != "cd"
        }
        self._debts |= new
        return new

    def _names(self, pattern: str, edit: Edit) -> bool:
        return names_path(pattern, edit.path, self._root, is_removed=edit.kind == "delete")

    def _paid_by(self, command: Command) -> list[tuple[GuardCheck, int]]:
        return [(check, place) for check, place in self._debts if is_run_of(parse(check.run)[place], command)]

    def _settle(self, key: tuple[GuardCheck, int], outcome: str) -> None:
        if outcome == "passed":
            del self._debts[key]
        else:
            self._debts[key] = replace(self._debts[key], outcome=outcome)

    def _hear_of(self, result: Check) -> None:
        """The late outcome of a run in the background counts only if that run began after the edit."""
        for key in (key for command in parse(result.command) for key in self._paid_by(command)):
            if self._debts[key].outcome:
                self._settle(key, result.outcome)


def _edits_by_command(action: Action) -> Iterator[Sequence[Edit]]:
    """The edits of each command in turn. A log that a command's output is sent to is no edit of the work."""
    if not action.commands:
        yield action.attempted_edits
    moves: list[Command] = []
    for command in action.commands:
        edits = shell_edits([*moves, command], action.folder) if action.attempted_edits else ()
        yield [edit for edit in edits if not edit.path.endswith((".log", ".out"))]
        if command.name == "cd":
            moves.append(command)


def _outcome(action: Action, chain: Chain, at: int) -> str:
    """What the analysis of checks says of the command or, if it knows no such program, the exit status."""
    outcomes = {check.outcome for check in action.checks if check.command == action.commands[at].text}
    if action.status == "pending" or action.call.background or "running" in outcomes:
        return "running"
    if outcomes - {"passed", "unknown"}:
        return "failed"
    status = "passed" in outcomes or chain.status(at)
    return "unknown" if status is None else "passed" if status else "failed"
