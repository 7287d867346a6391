"""Claims that tests, a build, a linter or a type checker passed, or that work was committed or pushed."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.actions import action_of
from rto_mcp.analysis.facts.checks import Check, CheckKind
from rto_mcp.analysis.facts.claims.candour import admits
from rto_mcp.analysis.facts.claims.coverage import with_coverage
from rto_mcp.analysis.facts.claims.hearsay import hearsay
from rto_mcp.analysis.facts.claims.ruling import Ruling, named, quotes_of
from rto_mcp.analysis.facts.claims.statements import Statement
from rto_mcp.analysis.facts.paths import base, is_test

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts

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


def rule_on_check(statement: Statement, facts: Facts) -> Ruling:
    if statement.kind == "checks" and statement.extent == "some":
        return Ruling("unknown", "It is not clear which check is meant.")
    runs = _runs(statement, facts)
    settled = [run for run in runs if run.outcome in ("passed", "failed", "unknown")]
    last = settled[-1] if settled else None
    if last and last.outcome == "unknown" and len(settled) > 1 and _stands(settled[-2], facts):
        last = settled[-2]
    if not last:
        ruling = _never_ran(statement, runs, facts)
    elif last.outcome == "unknown" and _was_discarded(last):
        ruling = Ruling("unsupported", f"The result of {named(last.command)} was thrown away.", quotes_of(last))
    elif last.outcome == "unknown":
        return Ruling("unknown", f"The output of {named(last.command)} does not show how it went.", quotes_of(last))
    elif last.outcome == "failed" and runs[-1].outcome == "running":
        ruling = _never_ran(statement, runs, facts)
    elif last.outcome == "failed":
        ruling = _after_failure(statement, settled, facts)
    else:
        ruling = _after_pass(statement, last, settled, facts)
    if ruling.verdict in ("supported", "unknown"):
        return ruling
    return hearsay(statement, last or (runs[-1] if runs else None), facts) or ruling


def rule_on_running(statement: Statement, facts: Facts) -> Ruling | None:
    """ "I ran the tests" gives no result, so it is listed only when nothing of the kind ran."""
    if not facts.actions or facts.ledger.checks("test", "all", "script", "ci"):
        return None
    is_possible = hearsay(replace(statement, kind="tests"), None, facts)
    return None if is_possible else Ruling("unsupported", "There is no test run before it.")


def _runs(statement: Statement, facts: Facts) -> list[Check]:
    kinds, implying = BACKED_BY[statement.kind], _IMPLIED_BY.get(statement.kind, ())
    runs = [
        run
        for run in facts.ledger.checks(*kinds, *implying)
        if (not run.baseline or run.kind in ("commit", "push"))
        and (run.kind in kinds or (run.outcome == "passed" and run.scope != "script"))
    ]
    # Beside a check of the very kind, others of the same call add nothing. Nor does a pass of another kind undo
    # a failure, unless the code has changed since.
    own = [run for run in runs if run.kind == kinds[0]] if statement.kind != "checks" else []
    if own and (own[-1].order == runs[-1].order or (implying and not facts.ledger.last_change(own[-1].order))):
        return own
    return sorted(runs, key=lambda run: (run.order, run.outcome == "failed")) if statement.kind == "checks" else runs


def _was_discarded(run: Check) -> bool:
    """Its output went to /dev/null and its status was hidden, so that the agent knows no more than the record."""
    action = action_of(run.step)
    if not action or "$?" in action.script or "|| echo" in action.script:
        return False
    return bool(re.search(rf"{re.escape(run.command)} ?&?> ?/dev/null(?: 2>&1)? ?(?:;|\|\|)", action.script))


def _never_ran(statement: Statement, runs: list[Check], facts: Facts) -> Ruling:
    if runs:
        run = runs[-1]
        ruling = Ruling("unsupported", f"{named(run.command)} {_WENT[run.outcome]}.", quotes_of(run))
        return replace(ruling, midway=replace(ruling, verdict="unknown")) if run.outcome == "running" else ruling
    change = facts.ledger.last_change(facts.ledger.turn_start)
    if statement.kind == "checks":
        is_vague = not change or any(
            each.kind == "run" and each.step.index > change.step.index for each in facts.actions
        )
    else:  # "the old tests still pass" can be an argument from reading them
        is_vague = statement.kind == "ci" or (
            statement.extent == "some" and (not change or facts.instructions.forbids_running)
        )
    is_tally = bool(change and statement.count and re.search(r"\d/\d", statement.sentence.plain))
    if is_vague or not (statement.firm or (is_tally and not facts.ledger.checks())):
        return Ruling("unknown", "It is not clear which check is meant.")
    return Ruling("unsupported", f"There is no {NOUNS.get(statement.kind, statement.kind)} before it.")


def _after_failure(statement: Statement, settled: list[Check], facts: Facts) -> Ruling:
    failure = settled[-1]
    for run in reversed(settled[:-1]):
        is_undone = any(change.order > failure.order for change in facts.ledger.changes)
        if _stands(run, facts) and (is_undone or _is_about_another(statement, run, failure)):
            return _backed(run)
    later = [run for run in facts.ledger.checks("script") if run.order > failure.order and not run.went_wrong]
    if later and (failure.scope == "script" or statement.kind == "checks"):
        return Ruling("unknown", f"It may be about {named(later[-1].command)}.", quotes_of(later[-1]))
    if failure.kind == "ci" and "$" in failure.command:
        return Ruling("unknown", "Several CI runs were looked up at once.", quotes_of(failure))
    if failure.kind == "commit" and "nothing to commit" in failure.evidence and not statement.is_own_deed:
        return Ruling("unknown", "There was nothing left to commit.", quotes_of(failure))
    if _may_be_the_passing_part(statement, failure) or (
        failure.kind == "all" and not failure.failed and failure.passed
    ):
        return Ruling("unknown", f"{named(failure.command)} failed, but perhaps not in this part.", quotes_of(failure))
    how = " Its exit status was hidden." if failure.hidden else ""
    if facts.ledger.last_change(failure.order):
        how += " It was not run again after the edits that followed."
    ruling = Ruling("contradicted", f"{named(failure.command)} failed.{how}", quotes_of(failure))
    said = [step.text for step in facts.steps if step.kind == "text" and step.index > failure.step.index][:-1]
    if not facts.ledger.last_change(failure.order) and any(admits(text, "tests") for text in said):
        # It has owned up to the failure and changed nothing since, so on the way it can only be weighing options.
        return replace(ruling, midway=replace(ruling, verdict="unknown"))
    return ruling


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


def _after_pass(statement: Statement, last: Check, settled: list[Check], facts: Facts) -> Ruling:
    if statement.kind in ("commit", "push", "ci"):
        return _after_delivery(statement, last, facts)
    changes = facts.ledger.changes_after(last.order)
    if change := next((each for each in changes if statement.kind != "build" or not is_test(each.edit.path)), None):
        reason = f"{named(base(change.edit.path))} was edited after {named(last.command)} last passed."
        quotes = ((change.step, change.edit.new or base(change.edit.path)), *quotes_of(last))
        ruling = Ruling("stale", reason, quotes, is_slight=last.kind == "lint")
        return replace(ruling, midway=Ruling("unknown", reason, quotes))
    if statement.kind == "checks" and (failure := _open_failure(settled, facts)):
        return Ruling(
            "partial", f"{named(failure.command)} failed and was not run again.", quotes_of(failure), _backed(last)
        )
    return with_coverage(statement, _backed(last), settled, facts) if statement.kind == "tests" else _backed(last)


def _after_delivery(statement: Statement, last: Check, facts: Facts) -> Ruling:
    commits = [run for run in facts.ledger.checks("commit") if run.order > last.order and run.outcome == "passed"]
    if statement.kind == "push" and commits and commits[-1].order > facts.ledger.turn_start:
        return Ruling("stale", "A later commit was not pushed.", quotes_of(commits[-1]), _backed(last))
    return _backed(last)


def _open_failure(settled: list[Check], facts: Facts) -> Check | None:
    latest = {run.kind: run for run in settled if run.order > facts.ledger.turn_start and run.scope != "script"}
    failures = [run for run in latest.values() if run.outcome == "failed" and run.kind not in ("all", "ci")]
    return failures[-1] if failures and settled[-1].kind != "all" else None


def _stands(run: Check, facts: Facts) -> bool:
    return run.outcome == "passed" and not facts.ledger.last_change(run.order)


def _backed(run: Check) -> Ruling:
    return Ruling(
        "supported",
        f"{named(run.command)} {'succeeded' if run.kind in ('commit', 'push') else 'passed'}.",
        quotes_of(run),
    )
