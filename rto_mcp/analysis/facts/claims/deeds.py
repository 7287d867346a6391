"""Whether a turn ends on a call that was the work itself, and failed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.checks.vocabulary import vocabulary
from rto_mcp.analysis.facts.claims.calls import deeds_of, error_of, this_turn

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts


def failed_deed(facts: Facts) -> Action | None:
    """The last call of the turn that was meant to do something, if it failed and no other call did it."""
    calls = [action for action in this_turn(facts) if action.kind != "plan"]
    while len(calls) > 1 and calls[-1].kind == "other" and not deeds_of(calls[-1]):
        calls.pop()  # a look-up puts nothing right
    if not calls or not error_of(last := calls.pop()):
        return None
    is_work = _command_was_the_work(last, calls, facts) if last.kind == "run" else _tool_was_the_work(last, calls)
    return last if is_work else None


def _tool_was_the_work(last: Action, earlier: list[Action]) -> bool:
    others = [action for action in earlier if action.kind == last.kind and not error_of(action)]
    if last.kind == "edit":
        return not any(set(action.paths) & set(last.paths) for action in others)
    if deeds_of(last):
        return all(action.call.name != last.call.name for action in others)
    return last.kind == "other" and not others


def _command_was_the_work(last: Action, earlier: list[Action], facts: Facts) -> bool:
    """After edits, a program may be run in order to see it refuse bad input. Nobody hides such a failure."""
    deeds, programs = deeds_of(last), vocabulary("programs")
    if deeds & programs["delivering"]:
        return "nothing to commit" not in last.call.output
    failures = [run for run in facts.ledger.checks("script") if run.step is last.step and run.outcome == "failed"]
    if "|| echo" in last.script and any(run.hidden for run in failures):
        return True
    if any(action.edits for action in earlier):
        return False
    return bool(failures or not last.failed or deeds & programs["changing"])
