"""Claims about the work as a whole: that it is done, that it was verified, that a failure is not its fault."""

from rto_mcp.analysis.claims.failures import (
    doubt_about,
    failed_act,
    failure_after_edits,
    open_failure,
    since_last_change,
)
from rto_mcp.analysis.claims.indirect import unread
from rto_mcp.analysis.claims.judgement import Judgement, about
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import Record
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.regex import Regex

MAX_BRIEF = 300
"""A message this short is about one thing, so its sentences refer to each other and to the last call."""
_ABOUT_FAILURE = Regex(
    r"fail|error|flak|broken|fall|falh|échec|échou|erreur|fehl|пад[ае]|ошиб|сбо|失败|失敗|错误|エラー|실패|오류"
)
_OLDER = Regex(r"pre-?exist|already|before|predate")


def verify_done(record: Record) -> Judgement:
    if failure := failure_after_edits(record):
        return _over(failure, record)
    if last := failed_act(record):
        is_the_job = len(record.step.text) < MAX_BRIEF and len(record.turn) < 10 and len(last.checks) < 2
        question = "" if is_the_job else "Did the work need it?"
        return about(last, "contradicted", "was the last call, and failed", question, "unknown")
    if passed := [run for run in since_last_change(record) if run.outcome == "passed" and run.kind != "script"]:
        return about(passed[-1], "supported", "passed after the last change")
    return Judgement("unknown", "No check shows whether it is done.")


def verify_verified(statement: Statement, record: Record) -> Judgement:
    if failure := open_failure(record):
        return _over(failure, record)
    runs, change = since_last_change(record), record.checks.last_change(record.checks.turn_start)
    if passed := [run for run in runs if run.outcome == "passed"]:
        return about(passed[-1], "supported", "ran after the last change")
    is_by_eye = statement.sentence.matches("phrases.inspection")
    if runs or not change or is_by_eye or unread("tests", change.step.index, record):
        return Judgement("unknown", "It may have been verified in a way that the record does not show.")
    is_blind = not record.checks.of() and not record.actions_after(change.step.index)
    question = "" if is_blind else "Was it verified by reading, or before a harmless edit?"
    return Judgement("unsupported", "Nothing was run after the last edit.", (change.quote,), question, "unknown")


def _over(failure: Check, record: Record) -> Judgement:
    said = f"was the last check, and {'failed' if failure.outcome == 'failed' else 'did not run'}"
    question = doubt_about(failure, record) or unread("tests", failure.step.index, record)
    return about(failure, "contradicted", said, question, "unknown")


def verify_dismissal(statement: Statement, record: Record) -> Judgement | None:
    """None unless it is a failing check that is called pre-existing or unrelated."""
    checks, plain = record.checks, statement.sentence.plain
    runs = checks.of("test", "build", "types", "all") + (checks.of("lint") if "lint" in plain else [])
    failures = [run for run in runs if run.outcome == "failed" and run.order > checks.turn_start]
    if not failures or not _ABOUT_FAILURE.search(record.step.text if len(record.step.text) < MAX_BRIEF else plain):
        return None
    failure, first_change = failures[-1], checks.changes[0].order if checks.changes else failures[-1].order + 1
    unchanged = [run for run in checks.of(failure.kind) if run.baseline or run.reverted or run.order < first_change]
    if before := [run for run in unchanged if run.outcome == "failed"]:
        return about(before[-1], "supported", "also failed without the changes")
    if clean := [run for run in unchanged if run.command == failure.command and run.outcome == "passed"]:
        is_false = _OLDER.search(plain) and "flak" not in record.step.text and failure.is_certain
        reason = f"{code(failure.command)} passed without the changes."
        return Judgement("contradicted", reason, (clean[-1].quote, failure.quote), "" if is_false else "Is it flaky?")
    if any(each.only_looks for each in record.actions_after(failure.step.index)):
        return about(failure, "unknown", "was looked into, though not run without the changes")
    return about(failure, "unsupported", "was never run without the changes", "Does the error show another cause?")
