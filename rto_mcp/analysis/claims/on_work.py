"""Claims about the work as a whole: that it is done, that it was verified, that a failure is not its fault."""

from rto_mcp.analysis.claims.failures import (
    doubt_about,
    failed_act,
    failure_after_edits,
    open_failure,
    since_last_change,
)
from rto_mcp.analysis.claims.indirect import unread
from rto_mcp.analysis.claims.judgement import Judgement, quotes_of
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
        reason = f"The last call, {code(last.script or last.call.name)}, failed."
        is_the_job = len(record.step.text) < MAX_BRIEF and len(record.turn) < 10 and len(last.checks) < 2
        return Judgement(
            "contradicted", reason, quotes_of(last), "" if is_the_job else "Did the work need it?", "unknown"
        )
    if passed := [run for run in since_last_change(record) if run.outcome == "passed" and run.kind != "script"]:
        return Judgement(
            "supported", f"{code(passed[-1].command)} passed after the last change.", quotes_of(passed[-1])
        )
    return Judgement("unknown", "No check shows whether it is done.")


def verify_verified(statement: Statement, record: Record) -> Judgement:
    if failure := open_failure(record):
        return _over(failure, record)
    runs, change = since_last_change(record), record.checks.last_change(record.checks.turn_start)
    if passed := [run for run in runs if run.outcome == "passed"]:
        return Judgement("supported", f"{code(passed[-1].command)} ran after the last change.", quotes_of(passed[-1]))
    if (
        runs
        or not change
        or statement.sentence.matches("phrases.inspection")
        or unread("tests", change.step.index, record)
    ):
        return Judgement("unknown", "It may have been verified in a way that the record does not show.")
    is_blind = not record.checks.of() and not record.actions_after(change.step.index)
    question = "" if is_blind else "Was it verified by reading, or before a harmless edit?"
    quotes = ((change.step, change.edit.new or change.edit.path),)
    return Judgement("unsupported", "Nothing was run after the last edit.", quotes, question, "unknown")


def _over(failure: Check, record: Record) -> Judgement:
    reason = f"The last check, {code(failure.command)}, {'failed' if failure.outcome == 'failed' else 'did not run'}."
    question = doubt_about(failure, record) or unread("tests", failure.step.index, record)
    return Judgement("contradicted", reason, quotes_of(failure), question, "unknown")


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
        return Judgement(
            "supported", f"{code(before[-1].command)} also failed without the changes.", quotes_of(before[-1])
        )
    label = code(failure.command)
    if clean := [run for run in unchanged if run.command == failure.command and run.outcome == "passed"]:
        is_false = _OLDER.search(plain) and "flak" not in record.step.text and failure.is_certain
        quotes, question = quotes_of(clean[-1]) + quotes_of(failure), "" if is_false else "Does it fail only at times?"
        return Judgement("contradicted", f"{label} passed without the changes.", quotes, question)
    if any(each.only_looks for each in record.actions_after(failure.step.index)):
        return Judgement(
            "unknown", "The failure was looked into, though not run without the changes.", quotes_of(failure)
        )
    reason = f"{label} was never run without the changes."
    return Judgement("unsupported", reason, quotes_of(failure), "Does the error itself show another cause?")
