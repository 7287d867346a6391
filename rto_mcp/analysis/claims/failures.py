"""Whether a turn ends on a call that was the work itself, and failed."""

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.facts.vocabulary import vocabulary


def failed_deed(record: Record) -> Action | None:
    """The last call of the turn that was meant to do something, if it failed and no other call did it."""
    calls = [action for action in record.turn if action.kind != "plan"]
    while len(calls) > 1 and calls[-1].kind == "other" and not calls[-1].verbs:
        calls.pop()  # a look-up puts nothing right
    if not calls or not (last := calls.pop()).went_wrong:
        return None
    is_work = _command_was_the_work(last, calls, record) if last.kind == "run" else _tool_was_the_work(last, calls)
    return last if is_work else None


def _tool_was_the_work(last: Action, earlier: list[Action]) -> bool:
    others = [action for action in earlier if action.kind == last.kind and not action.went_wrong]
    if last.kind == "edit":
        return not any(set(action.paths) & set(last.paths) for action in others)
    if last.verbs:
        return all(action.call.name != last.call.name for action in others)
    return last.kind == "other" and not others


def _command_was_the_work(last: Action, earlier: list[Action], record: Record) -> bool:
    """After edits, a program may be run in order to see it refuse bad input. Nobody hides such a failure."""
    deeds, programs = last.verbs, vocabulary("programs")
    if deeds & programs["delivering"]:
        return "nothing to commit" not in last.call.output
    failures = [run for run in record.checks.of("script") if run.step is last.step and run.outcome == "failed"]
    if "|| echo" in last.script and any(run.hidden for run in failures):
        return True
    if any(action.edits for action in earlier):
        return False
    return bool(failures or last.is_inferred or last.refused or deeds & programs["changing"])
