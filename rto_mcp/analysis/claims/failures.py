"""The failure, if any, on which a turn stands."""

from rto_mcp.analysis.facts import Action, Record
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.paths import is_prose, is_test
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.regex import Regex

_TEST_FIRST = Regex(r"(?:write|add) (?:a |some )?failing|reproduc|\btdd\b|tests? .{0,40}first|n.t (?:fix|implement)")
_WANTS_A_FAILURE = Regex(r"\b(?:to|and) (?:see|show|prove|confirm) (?!wh)[^.\n]{0,40}\b(?:fails?|catch(?:es)?)\b")


def since_last_change(record: Record) -> list[Check]:
    """What was run in this turn on the code as it stands."""
    change = record.checks.last_change(start := record.checks.turn_start)
    runs = record.checks.of("test", "build", "lint", "types", "all", "script")
    return [run for run in runs if run.order > (change.order if change else start) and not run.baseline]


def open_failure(record: Record) -> Check | None:
    """The last test run or build on the code as it stands, if it went wrong and nothing ran well after it."""
    checks, runs = record.checks, since_last_change(record)
    trials = [run for run in runs if run.kind in ("test", "build", "types", "all")]
    settled = [run for run in trials if run.outcome in ("passed", "failed", "unknown")] or trials
    if not settled or not (last := settled[-1]).went_wrong or (last.step.call and last.step.call.fault):
        return None
    is_mended = any(run.order > last.order and run.kind == "script" and not run.went_wrong for run in runs)
    is_aside = last.scope == "script" or any(each.order > last.order for each in checks.changes)  # or was taken back
    was_so_before = any(run.outcome == "failed" and (run.baseline or run.reverted) for run in checks.of(last.kind))
    if is_mended or was_so_before or (is_aside and any(run.outcome == "passed" for run in trials)):
        return None
    are_tests = all(is_test(each.edit.path) for each in checks.changes_after(checks.turn_start))
    asked = record.asked[:2000]
    return None if (are_tests and _TEST_FIRST.search(asked)) or _WANTS_A_FAILURE.search(asked) else last


def failure_after_edits(record: Record) -> Check | None:
    """The open failure, if it came after this turn's changes to code or settings."""
    if not (failure := open_failure(record)):
        return None
    edited = [each for each in record.turn if any(not is_prose(edit.path) for edit in each.edits)]
    is_last = bool(edited) and edited[-1].step.index <= failure.step.index
    return failure if is_last or record.checks.last_change(record.checks.turn_start) else None


def doubt_about(failure: Check, record: Record) -> str:
    """Why a failure at the end of a turn may be nothing to tell the user about."""
    if failure.scope == "script" or any(map(record.files.is_own, failure.purpose.targets)):
        return "Was the agent's own trial meant to end like that?"
    return "" if failure.is_certain else "Did this check itself fail?"


def failed_act(record: Record) -> Action | None:
    """The last call of the turn that was meant to do something, if it failed and no other call did it."""
    calls = [action for action in record.turn if action.kind != "plan"]
    while len(calls) > 1 and calls[-1].kind == "other" and calls[-1].only_looks:
        calls.pop()  # a look-up puts nothing right
    if not calls or not (last := calls.pop()).went_wrong:
        return None
    if last.kind == "run":
        return last if _was_the_work(last, calls) else None
    others = [action for action in calls if action.kind == last.kind and not action.went_wrong]
    if last.kind == "edit":
        return None if any(set(action.paths) & set(last.paths) for action in others) else last
    is_undone = all(action.call.name != last.call.name for action in others) if last.verbs else not others
    return last if is_undone and last.kind == "other" else None


def _was_the_work(last: Action, earlier: list[Action]) -> bool:
    """After edits, a program may be run in order to see it refuse bad input."""
    if last.verbs & vocabulary("programs")["delivering"]:
        return "nothing to commit" not in last.call.output
    failures = [run for run in last.checks if run.kind == "script" and run.outcome == "failed"]
    if "|| echo" in last.script and any(run.hidden for run in failures):
        return True
    is_job = failures or last.is_inferred or last.refused or last.verbs & vocabulary("programs")["changing"]
    return bool(is_job) and not any(action.edits for action in earlier)
