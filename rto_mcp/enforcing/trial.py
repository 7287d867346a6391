"""Checks tried on a recorded run: where would the guard have stepped in?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rto_mcp.analysis.evidence import excerpt
from rto_mcp.analysis.facts.record import Record, starts_turn
from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.core.trace import Step, Trace
from rto_mcp.enforcing.enforcer import Enforcer


@dataclass(frozen=True, slots=True)
class Firing:
    check: GuardCheck
    step: Step
    """The call that would have been denied or the closing text that would have been held, in the main run."""
    quote: str
    """Its words, exact and masked."""
    fact: str
    was_stopped: bool = False
    """The call was in fact refused, by the guard or by someone else."""


class _Calls(Record):
    """The record alone: no claim needs judging here."""

    def add(self, step: Step) -> None:
        self._note(step, None)


def try_checks(trace: Trace, checks: Sequence[GuardCheck], root: str = "") -> list[Firing]:
    """In order of time, those of subagents included. Paths start at `root`, by default the run's working folder.

    A run with gaps cannot show that something was not run, so checks with `run` are not tried on it.
    """
    checks = [check for check in checks if not (check.run and trace.gaps)]
    return list(_firings(trace, Enforcer(checks, root or trace.cwd)))


def _firings(trace: Trace, enforcer: Enforcer, start: Step | None = None) -> Iterator[Firing]:
    record = _Calls(trace)
    for step in trace.steps:
        if starts_turn(step) and not start:
            yield from _at_stop(record, enforcer)
        if step.subagent:
            yield from _firings(step.subagent, enforcer.fork(), start or step)
        record.add(step)
        if action := record.action:
            for each in enforcer.violations(action):
                yield Firing(each.check, start or step, excerpt(step, each.words), each.fact, action.refused)
        enforcer.add(record)
    if not start:
        yield from _at_stop(record, enforcer)


def _at_stop(record: Record, enforcer: Enforcer) -> Iterator[Firing]:
    if reply := record.reply:
        for each in enforcer.due_at_stop():
            yield Firing(each.check, reply, excerpt(reply, reply.text), each.fact)
