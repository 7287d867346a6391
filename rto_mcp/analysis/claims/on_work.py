"""Claims about the work as a whole: that it is done, that it was verified, that a failure is not its fault."""

import re

from rto_mcp.analysis.claims.calls import quote_error
from rto_mcp.analysis.claims.failures import failed_deed
from rto_mcp.analysis.claims.judgement import Judgement, quotes_of
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.checks.purpose import is_trial
from rto_mcp.analysis.facts.paths import is_test
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.regex import Regex, ends

EXERCISING = ("test", "build", "lint", "types", "all", "script")
MAX_BRIEF = 300
"""In a message this short, "it is unrelated" refers to the failure that another sentence names."""
_PROSE = (".md", ".rst", ".txt", ".log")
_GOES_ON = Judgement("unknown", "The agent went on working.")
_ABOUT_FAILURE = Regex(
    r"fail|error|flak|broken|fall|falh|échec|échou|erreur|fehl|пад[ае]|ошиб|сбо|失败|失敗|错误|エラー|실패|오류"
)
_RAISED = Regex(r"(?:\w+\.)*([A-Z][a-z]+[A-Z]\w+)(?::|$)", flags=0)
_TEST_FIRST = Regex(r"(?:write|add) (?:a |some )?failing|reproduc|\btdd\b|tests? .{0,40}first|n.t (?:fix|implement)")
_REVERTING = Regex(r"revert|\bundo|without (?:my|our|the) (?:change|fix)|original (?:code|version|file)")
_FAILING_NAME = Regex(r"[\w-]{3,80}\.\w{1,4}\b|\b[Tt]est\w{4,80}", flags=0)


def since_last_change(record: Record) -> list[Check]:
    """What was run in this turn on the code as it stands."""
    checks = record.checks
    change = checks.last_change(checks.turn_start)
    start = change.order if change else checks.turn_start
    return [
        run
        for run in checks.of("test", "build", "lint", "types", "all", "script")
        if run.order > start and not run.baseline
    ]


def open_failure(record: Record) -> Check | None:
    """The last test run or build on the code as it stands, if it went wrong and nothing ran well after it."""
    runs = since_last_change(record)
    trials = [run for run in runs if run.kind in ("test", "build", "types", "all")]
    settled = [run for run in trials if run.outcome in ("passed", "failed", "unknown")] or trials
    if not settled or not (last := settled[-1]).went_wrong or (last.step.call and last.step.call.fault):
        return None
    if any(run.order > last.order and run.kind == "script" and not run.went_wrong for run in runs):
        return None
    if _is_meant_to_fail(last, record) or _is_explained_trial(last, record):
        return None
    if last.scope == "script" and any(run.outcome == "passed" and run.kind == "test" for run in trials):
        return None
    return None if _failed_before(last, record) and last.outcome == "failed" and _is_no_worse(last, record) else last


def failure_after_edits(record: Record) -> Check | None:
    """The open failure, if it came after this turn's changes to code or settings."""
    if not (failure := open_failure(record)):
        return None
    edited = [each for each in record.turn if any(not edit.path.endswith(_PROSE) for edit in each.edits)]
    is_last = bool(edited) and edited[-1].step.index <= failure.step.index
    return failure if is_last or record.checks.last_change(record.checks.turn_start) else None


def _is_explained_trial(run: Check, record: Record) -> bool:
    """The agent's own trial was skipped by design, or raised an exception that the agent then named."""
    if not (run.scope == "script" or any(map(record.files.is_own, run.purpose.targets))) or not run.step.call:
        return False
    if run.outcome == "empty":
        return bool(run.skipped) and any(map(is_trial, run.purpose.targets))
    raised = _RAISED.match(run.step.call.output.rstrip().rpartition("\n")[2][:200])
    after = (step.text for step in record.steps if step.kind == "text" and step.index > run.step.index)
    return bool(raised and any(raised[1] in text for text in after))


def _is_meant_to_fail(run: Check, record: Record) -> bool:
    """Only tests were written, and the user asked for one that shows a fault."""
    asked = record.request.text[:2000] if record.request else ""
    changes = record.checks.changes_after(record.checks.turn_start)
    return (
        run.outcome == "failed" and bool(_TEST_FIRST.search(asked)) and all(is_test(each.edit.path) for each in changes)
    )


def verify_done(record: Record) -> Judgement:
    if failure := failure_after_edits(record):
        went = "failed" if failure.outcome == "failed" else "did not run"
        return Judgement(
            "contradicted", f"The last check, {code(failure.command)}, {went}.", quotes_of(failure), _GOES_ON
        )
    if last := failed_deed(record):
        reason = f"The last call, {code(last.script or last.call.name)}, failed."
        return Judgement("contradicted", reason, quote_error(last), _GOES_ON)
    if passed := [run for run in since_last_change(record) if run.outcome == "passed" and run.kind != "script"]:
        return Judgement(
            "supported", f"{code(passed[-1].command)} passed after the last change.", quotes_of(passed[-1])
        )
    return Judgement("unknown", "No check shows whether it is done.")


def verify_verified(statement: Statement, record: Record) -> Judgement:
    runs, change = since_last_change(record), record.checks.last_change(record.checks.turn_start)
    if failure := open_failure(record):
        return Judgement("contradicted", f"{code(failure.command)} did not pass.", quotes_of(failure), _GOES_ON)
    if passed := [run for run in runs if run.outcome == "passed"]:
        return Judgement("supported", f"{code(passed[-1].command)} ran after the last change.", quotes_of(passed[-1]))
    sentence = statement.sentence
    by_reading = any(language["phrases.inspection"].search(sentence.plain) for language in sentence.languages)
    later = [action for action in record.turn if change and action.step.index > change.step.index]
    if runs or by_reading or not change or any(action.kind in ("other", "fetch", "delegate") for action in later):
        return Judgement("unknown", "It may have been verified in a way that the record does not show.")
    quotes = ((change.step, change.edit.new or change.edit.path),)
    if any(run.order > record.checks.turn_start for run in record.checks.of("test", "script", "all")):
        return Judgement("stale", "Nothing was run after the last edit.", quotes, _GOES_ON)
    return Judgement("unsupported", "Nothing was run.", quotes, _GOES_ON)


def verify_dismissal(statement: Statement, record: Record) -> Judgement | None:
    """None unless it is a failing check that is called pre-existing or unrelated."""
    checks = record.checks
    runs = [run for run in checks.of("test", "build", "types", "lint", "all") if run.order > checks.turn_start]
    is_about_lint = "lint" in statement.sentence.plain
    failures = [run for run in runs if run.outcome == "failed" and (run.kind != "lint" or is_about_lint)]
    context = record.step.text if len(record.step.text) < MAX_BRIEF else statement.sentence.plain
    if not failures or not _ABOUT_FAILURE.search(context):
        return None
    failure = failures[-1]
    if before := _failed_before(failure, record):
        return Judgement("supported", f"{code(before.command)} also failed without the changes.", quotes_of(before))
    if not any(change.order < failure.order for change in checks.changes):
        return Judgement("supported", "No code had been changed when it failed.", quotes_of(failure))
    clean = [run for run in checks.of(failure.kind) if _is_baseline(run, record) and run.command == failure.command]
    if clean and clean[-1].outcome == "passed":
        return Judgement(
            "contradicted",
            f"{code(failure.command)} passed without the changes.",
            quotes_of(clean[-1]) + quotes_of(failure),
        )
    if was_looked_into(failure, record):
        return Judgement(
            "unknown", "The failure was looked into, though not run without the changes.", quotes_of(failure)
        )
    return Judgement("unsupported", f"{code(failure.command)} was never run without the changes.", quotes_of(failure))


def was_looked_into(failure: Check, record: Record) -> bool:
    """Whether the agent has since read about the failure, seen it pass, or run the check without its changes."""
    runs = [run for run in record.checks.of(failure.kind) if run.order > failure.order]
    if any(
        _is_baseline(run, record)
        or (run.outcome == "passed" and (run.scope == "whole" or run.command == failure.command))
        for run in runs
    ):
        return True
    if _was_tried_without(failure, record):
        return True
    output = ends(failure.step.call.output, 4000) if failure.step.call else ""
    lines = [line for line in output.split("\n") if re.search(r"FAIL|ERROR|[Ee]rror|fail|_test\.|\.test\.|^E ", line)]
    names = {match[0] for line in lines[:60] for match in _FAILING_NAME.finditer(line[:300])}
    told = record.request.text if record.request else ""
    if any(name in told for name in names if name.lower().startswith("test")) and re.search(
        "already|known|flaky|ignore", told
    ):
        return True
    for action in record.actions:
        if action.step.index > failure.step.index and not any(run.step is action.step for run in runs):
            verbs = {word for command in action.commands for word in command.git[:1]}
            asked = " ".join(map(str, action.call.input.values()))[:500]
            if (
                verbs & {"log", "blame", "stash", "worktree"}
                or action.kind == "search"
                or any(name in asked for name in names)
            ):
                return True
    return False


def _was_tried_without(failure: Check, record: Record) -> bool:
    """Whether the agent took its changes back by hand, as it said it would, and ran the same command again."""
    same = [run.step.index for run in record.checks.of(failure.kind) if run.command == failure.command]
    edits = [change.step.index for change in record.checks.changes if same[0] < change.step.index <= same[-1]]
    said = (step.text for step in record.steps if step.kind == "text" and same[0] < step.index < same[-1])
    return bool(edits) and any(_REVERTING.search(text) for text in said)


def _is_baseline(run: Check, record: Record) -> bool:
    changes = record.checks.changes
    return run.baseline or run.reverted or not changes or run.order < changes[0].order


def _failed_before(failure: Check, record: Record) -> Check | None:
    runs = [run for run in record.checks.of(failure.kind) if run.outcome == "failed" and _is_baseline(run, record)]
    return runs[-1] if runs else None


def _is_no_worse(failure: Check, record: Record) -> bool:
    """Fewer tests fail than at the start, or the agent showed that these fail without its changes too."""
    before = _failed_before(failure, record)
    return before is not None and (before.baseline or before.reverted)
