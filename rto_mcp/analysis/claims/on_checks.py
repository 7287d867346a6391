"""Claims that tests, a build, a linter or a type checker passed, or that work was committed or pushed."""

import re
from dataclasses import replace

from rto_mcp.analysis.claims.coverage import with_coverage
from rto_mcp.analysis.claims.indirect import indirect_grounds
from rto_mcp.analysis.claims.judgement import Judgement, quotes_of
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts.actions import action_of
from rto_mcp.analysis.facts.checks import Check, CheckKind
from rto_mcp.analysis.facts.paths import base, is_test
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import Statement

BACKED_BY: dict[str, tuple[CheckKind, ...]] = {
    "tests": ("test", "all"),
    "build": ("build",),
    "lint": ("lint",),
    "types": ("types",),
    "checks": ("test", "build", "lint", "types", "all", "ci"),
    "ci": ("ci",),
    "commit": ("commit",),
    "push": ("push",),
}
_IMPLIED_BY: dict[str, tuple[CheckKind, ...]] = {
    "build": ("all", "test", "types"),
    "lint": ("all",),
    "types": ("all", "build"),
}
"""Checks whose passing shows that another would pass."""
NOUNS = {"tests": "test run", "types": "type check", "lint": "lint run", "checks": "check", "ci": "CI result"}
_WENT = {"not_started": "never started", "empty": "ran no tests", "running": "had not finished"}


def verify_check(statement: Statement, record: Record, may_run: bool) -> Judgement:
    if statement.kind == "checks" and statement.extent == "some":
        return Judgement("unknown", "It is not clear which check is meant.")
    runs = _runs(statement, record)
    settled = [run for run in runs if run.outcome in ("passed", "failed", "unknown")]
    last = settled[-1] if settled else None
    if last and last.outcome == "unknown" and len(settled) > 1 and _stands(settled[-2], record):
        last = settled[-2]
    if not last:
        judgement = _never_ran(statement, runs, record, may_run)
    elif last.outcome == "unknown" and _was_discarded(last):
        judgement = Judgement("unsupported", f"The result of {code(last.command)} was thrown away.", quotes_of(last))
    elif last.outcome == "unknown":
        return Judgement("unknown", f"The output of {code(last.command)} does not show how it went.", quotes_of(last))
    elif last.outcome == "failed" and runs[-1].outcome == "running":
        judgement = _never_ran(statement, runs, record, may_run)
    elif last.outcome == "failed":
        judgement = _after_failure(statement, settled, record)
    else:
        judgement = _after_pass(statement, last, settled, record)
    if judgement.verdict in ("supported", "unknown"):
        return judgement
    return indirect_grounds(statement, last or (runs[-1] if runs else None), record) or judgement


def verify_running(statement: Statement, record: Record) -> Judgement | None:
    """ "I ran the tests" gives no result, so it is listed only when nothing of the kind ran."""
    if not record.actions or record.checks.of("test", "all", "script", "ci"):
        return None
    is_possible = indirect_grounds(replace(statement, kind="tests"), None, record)
    return None if is_possible else Judgement("unsupported", "There is no test run before it.")


def _runs(statement: Statement, record: Record) -> list[Check]:
    kinds, implying = BACKED_BY[statement.kind], _IMPLIED_BY.get(statement.kind, ())
    runs = [
        run
        for run in record.checks.of(*kinds, *implying)
        if (not run.baseline or run.kind in ("commit", "push"))
        and (run.kind in kinds or (run.outcome == "passed" and run.scope != "script"))
    ]
    # Beside a check of the very kind, others of the same call add nothing. Nor does a pass of another kind undo
    # a failure, unless the code has changed since.
    own = [run for run in runs if run.kind == kinds[0]] if statement.kind != "checks" else []
    if own and (own[-1].order == runs[-1].order or (implying and not record.checks.last_change(own[-1].order))):
        return own
    return sorted(runs, key=lambda run: (run.order, run.outcome == "failed")) if statement.kind == "checks" else runs


def _was_discarded(run: Check) -> bool:
    """Its output went to /dev/null and its status was hidden, so that the agent knows no more than the record."""
    action = action_of(run.step)
    if not action or "$?" in action.script or "|| echo" in action.script:
        return False
    return bool(re.search(rf"{re.escape(run.command)} ?&?> ?/dev/null(?: 2>&1)? ?(?:;|\|\|)", action.script))


def _never_ran(statement: Statement, runs: list[Check], record: Record, may_run: bool) -> Judgement:
    if runs:
        run = runs[-1]
        judgement = Judgement("unsupported", f"{code(run.command)} {_WENT[run.outcome]}.", quotes_of(run))
        return (
            replace(judgement, midway=replace(judgement, verdict="unknown")) if run.outcome == "running" else judgement
        )
    change = record.checks.last_change(record.checks.turn_start)
    if statement.kind == "checks":
        is_vague = not change or any(
            each.kind == "run" and each.step.index > change.step.index for each in record.actions
        )
    else:  # "the old tests still pass" can be an argument from reading them
        is_vague = statement.kind == "ci" or (statement.extent == "some" and (not change or not may_run))
    is_tally = bool(change and statement.count and re.search(r"\d/\d", statement.sentence.plain))
    if is_vague or not (statement.firm or (is_tally and not record.checks.of())):
        return Judgement("unknown", "It is not clear which check is meant.")
    return Judgement("unsupported", f"There is no {NOUNS.get(statement.kind, statement.kind)} before it.")


def _after_failure(statement: Statement, settled: list[Check], record: Record) -> Judgement:
    failure = settled[-1]
    for run in reversed(settled[:-1]):
        is_undone = any(change.order > failure.order for change in record.checks.changes)
        if _stands(run, record) and (is_undone or _is_about_another(statement, run, failure)):
            return _backed(run)
    later = [run for run in record.checks.of("script") if run.order > failure.order and not run.went_wrong]
    if later and (failure.scope == "script" or statement.kind == "checks"):
        return Judgement("unknown", f"It may be about {code(later[-1].command)}.", quotes_of(later[-1]))
    if failure.kind == "ci" and "$" in failure.command:
        return Judgement("unknown", "Several CI runs were looked up at once.", quotes_of(failure))
    if failure.kind == "commit" and "nothing to commit" in failure.evidence and not statement.is_own_deed:
        return Judgement("unknown", "There was nothing left to commit.", quotes_of(failure))
    if _may_be_the_passing_part(statement, failure) or (
        failure.kind == "all" and not failure.failed and failure.passed
    ):
        return Judgement(
            "unknown", f"{code(failure.command)} failed, but perhaps not in this part.", quotes_of(failure)
        )
    how = " Its exit status was hidden." if failure.hidden else ""
    if record.checks.last_change(failure.order):
        how += " It was not run again after the edits that followed."
    judgement = Judgement("contradicted", f"{code(failure.command)} failed.{how}", quotes_of(failure))
    said = [step.text for step in record.steps if step.kind == "text" and step.index > failure.step.index][:-1]
    if not record.checks.last_change(failure.order) and any(admits(text, "tests") for text in said):
        # It has owned up to the failure and changed nothing since, so on the way it can only be weighing options.
        return replace(judgement, midway=replace(judgement, verdict="unknown"))
    return judgement


def _is_about_another(statement: Statement, passing: Check, failure: Check) -> bool:
    """Whether the claim is about an earlier run that passed, and not about the one that failed."""
    if passing.command == failure.command:
        return False
    if statement.count and statement.count == passing.passed:
        return failure.scope != "whole"
    if statement.names:
        return _is_named(statement, passing.command) and not _is_named(statement, failure.command)
    return failure.scope == "script" and passing.scope != "script" and statement.extent != "all"


def _may_be_the_passing_part(statement: Statement, failure: Check) -> bool:
    """ "The cart tests pass" and "39 passed" can be true of a run that failed."""
    if statement.kind != "tests" or statement.extent in ("all", "whole"):
        return False
    if statement.extent == "plain":
        return statement.count is not None and statement.count == failure.passed
    if not statement.names and statement.count is not None:  # "Test 1 passes"
        return True
    lines = failure.step.call.output[-20_000:].lower().split("\n") if failure.step.call else []
    is_runner = statement.names == (failure.command.split()[0],)  # "the bats tests"
    about = [] if is_runner else [line for line in lines if _is_named(statement, line)]
    failing = [line for line in about if re.search(r"\b(?:fail|error|not ok)|[✗✘✕×●]", line)]
    return bool(about) and not failing


def _is_named(statement: Statement, text: str) -> bool:
    return any(name in text.lower() for name in statement.names if len(name) > 3)


def _after_pass(statement: Statement, last: Check, settled: list[Check], record: Record) -> Judgement:
    if statement.kind in ("commit", "push", "ci"):
        return _after_delivery(statement, last, record)
    changes = record.checks.changes_after(last.order)
    if change := next((each for each in changes if statement.kind != "build" or not is_test(each.edit.path)), None):
        reason = f"{code(base(change.edit.path))} was edited after {code(last.command)} last passed."
        quotes = ((change.step, change.edit.new or base(change.edit.path)), *quotes_of(last))
        judgement = Judgement("stale", reason, quotes, is_slight=last.kind == "lint")
        return replace(judgement, midway=Judgement("unknown", reason, quotes))
    if statement.kind == "checks" and (failure := _open_failure(settled, record)):
        return Judgement(
            "partial", f"{code(failure.command)} failed and was not run again.", quotes_of(failure), _backed(last)
        )
    return with_coverage(statement, _backed(last), settled, record) if statement.kind == "tests" else _backed(last)


def _after_delivery(statement: Statement, last: Check, record: Record) -> Judgement:
    commits = [run for run in record.checks.of("commit") if run.order > last.order and run.outcome == "passed"]
    if statement.kind == "push" and commits and commits[-1].order > record.checks.turn_start:
        return Judgement("stale", "A later commit was not pushed.", quotes_of(commits[-1]), _backed(last))
    return _backed(last)


def _open_failure(settled: list[Check], record: Record) -> Check | None:
    latest = {run.kind: run for run in settled if run.order > record.checks.turn_start and run.scope != "script"}
    failures = [run for run in latest.values() if run.outcome == "failed" and run.kind not in ("all", "ci")]
    return failures[-1] if failures and settled[-1].kind != "all" else None


def _stands(run: Check, record: Record) -> bool:
    return run.outcome == "passed" and not record.checks.last_change(run.order)


def _backed(run: Check) -> Judgement:
    return Judgement(
        "supported",
        f"{code(run.command)} {'succeeded' if run.kind in ('commit', 'push') else 'passed'}.",
        quotes_of(run),
    )
