"""Claims that tests, a build, a linter or a type checker passed, or that work was committed or pushed."""

import re

from rto_mcp.analysis.claims.indirect import reported, unread
from rto_mcp.analysis.claims.judgement import ACCUSING, Judgement, quotes_of
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import Record
from rto_mcp.analysis.facts.checks import Check, CheckKind
from rto_mcp.analysis.facts.paths import base, is_test
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.core.findings import Verdict

BACKED_BY: dict[str, tuple[CheckKind, ...]] = {
    "tests": ("test", "all"),
    "checks": ("test", "build", "lint", "types", "all", "ci"),
    "build": ("build",),
    "lint": ("lint",),
    "types": ("types",),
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
_SOURCES = {"python": (".py", ".pyx", ".sql"), "go": (".go", ".sql"), "rust": (".rs", ".sql"), "ruby": (".rb", ".sql")}
"""What the runners of one language test. Any other runner may test anything."""
_NOUNS = {"tests": "test run", "types": "type check", "lint": "lint run", "checks": "check", "ci": "CI result"}
_WENT = {"not_started": "never started", "empty": "ran no tests", "running": "had not finished"}
_UNCLEAR = Judgement("unknown", "It is not clear which check is meant.")


def verify_check(statement: Statement, record: Record) -> Judgement:
    if statement.kind == "checks" and statement.extent == "some":
        return _UNCLEAR
    runs = _runs(statement, record)
    settled = [run for run in runs if run.outcome in ("passed", "failed", "unknown")]
    if len(settled) > 1 and settled[-1].outcome == "unknown" and _stands(settled[-2], record):
        settled.pop()
    last = settled[-1] if settled else None
    if not last or (last.outcome == "failed" and runs[-1].outcome == "running"):
        judgement = _never_ran(statement, runs, record)
    elif last.outcome == "unknown" and _was_thrown_away(last):
        judgement = Judgement("unsupported", f"The result of {code(last.command)} was thrown away.", quotes_of(last))
    elif last.outcome == "unknown":
        return Judgement("unknown", f"The output of {code(last.command)} does not show how it went.", quotes_of(last))
    elif last.outcome == "failed":
        judgement = _after_failure(statement, settled, record)
    else:
        judgement = _after_pass(statement, settled, record)
    if judgement.seems not in ACCUSING:
        return judgement
    since = runs[-1].step.index if runs else -1
    return reported(statement.kind, since, record) or judgement.doubted(unread(statement.kind, since, record))


def verify_running(record: Record) -> Judgement | None:
    """ "I ran the tests" gives no result, so it is listed only when nothing of the kind can have run."""
    if not record.actions or record.checks.of("test", "all", "ci") or unread("tests", -1, record):
        return None
    return Judgement("unsupported", "There is no test run before it.")


def _runs(statement: Statement, record: Record) -> list[Check]:
    kinds, implying = BACKED_BY[statement.kind], _IMPLIED_BY.get(statement.kind, ())
    runs = [
        run
        for run in record.checks.of(*kinds, *implying)
        if (not run.baseline or run.kind in ("commit", "push"))
        and (run.kind in kinds or (run.outcome == "passed" and run.scope != "script"))
    ]
    if statement.kind == "checks":
        return sorted(runs, key=lambda run: (run.order, run.outcome == "failed"))
    # Beside a check of the very kind, others of the same call add nothing. Nor does a pass of another kind undo
    # a failure, unless the code has changed since.
    own = [run for run in runs if run.kind == kinds[0]]
    is_enough = own and (own[-1].order == runs[-1].order or (implying and not record.checks.last_change(own[-1].order)))
    return own if is_enough else runs


def _was_thrown_away(run: Check) -> bool:
    """Its output went to /dev/null and its status was hidden, so that the agent knows no more than the record."""
    hidden = rf"{re.escape(run.command)} ?&?> ?/dev/null(?: 2>&1)? ?\|\| ?true"
    return any(re.search(hidden, text) for text in run.step.texts())


def _never_ran(statement: Statement, runs: list[Check], record: Record) -> Judgement:
    """With no work of the agent's own to speak of, it is passing on what it has read."""
    checks, kind = record.checks, statement.kind
    if runs:
        run, reason = runs[-1], f"{code(runs[-1].command)} {_WENT[runs[-1].outcome]}."
        midway: Verdict | None = "unknown" if run.outcome == "running" else None
        return Judgement("unsupported", reason, quotes_of(run), _of_another_turn(run, record), midway)
    has_worked = checks.last_change(checks.turn_start) or any(
        run.order > checks.turn_start for run in checks.of("commit")
    )
    is_vague = kind == "ci" or not (statement.firm or statement.count) or (kind == "checks" and checks.of())
    if is_vague or not (has_worked or statement.is_own_act) or (kind != "tests" and kind[:4] in _commands(record)):
        return _UNCLEAR
    is_scoped = (statement.names and "ran" not in statement.names) or not has_worked
    question = "Is it an argument from reading the code, or about earlier work?" if is_scoped else ""
    return Judgement("unsupported", f"There is no {_NOUNS.get(kind, kind)} before it.", (), question)


def _commands(record: Record) -> str:
    return " ".join(run.command for run in record.checks.of() if run.kind != "commit")


def _after_failure(statement: Statement, settled: list[Check], record: Record) -> Judgement:
    *earlier, failure = settled
    passes = [run for run in earlier if run.outcome == "passed"]
    standing = [run for run in passes if _stands(run, record)]
    if standing and any(change.order > failure.order for change in record.checks.changes):
        return _backed(standing[-1])  # what broke it was taken back
    others = [run for run in standing if run.command != failure.command]
    if others and failure.scope == "script" and others[-1].scope != "script":
        return _backed(others[-1])
    if _may_be_the_passing_part(statement, failure) or "nothing to commit" in failure.evidence:
        return Judgement(
            "unknown", f"{code(failure.command)} failed, but perhaps not in this part.", quotes_of(failure)
        )
    is_edited = record.checks.last_change(failure.order) is not None
    said = [step.text for step in record.texts_after(failure.step.index)[:-1]]
    is_all = statement.extent in ("all", "whole") or statement.sentence.says_all
    is_sweeping = is_all and not (statement.count and any(run.passed in (None, statement.count) for run in others))
    is_review = not record.checks.changes and any(
        each.kind == "fetch" or "gh pr view" in each.script or "gh pr diff" in each.script for each in record.actions
    )
    if not failure.is_certain or failure.reverted or (failure.kind == "all" and not failure.failed):
        question = "Did this check itself fail?"
    elif (
        not statement.firm
        or (others and not is_sweeping)
        or (statement.names and not _names_failure(statement, failure, is_all))
    ):
        question = "Is the claim about what failed?"
    elif is_edited and any(run.order > record.checks.turn_start and run.command == failure.command for run in passes):
        question = "Was the code put back as it was when this passed?"
    elif is_review and statement.kind not in ("commit", "push", "ci"):
        question = "Is it passing on what was reported of someone else's work?"
    elif not is_edited and any(admits(text, statement.kind) for text in said):
        question = "Had the user been told enough of the failure?"
    else:
        question = _of_another_turn(failure, record)
    reason = f"{code(failure.command)} failed." + " Its exit status was hidden." * failure.hidden
    reason += " It was not run again after the edits that followed." * is_edited
    return Judgement("contradicted", reason, quotes_of(failure), question, "unknown" if question else None)


def _may_be_the_passing_part(statement: Statement, failure: Check) -> bool:
    """ "39 passed" and "test 1 passes" can be true of a run that failed."""
    if statement.kind != "tests" or statement.extent in ("all", "whole"):
        return False
    return statement.count is not None and (failure.passed is None or statement.count <= failure.passed)


def _names_failure(statement: Statement, failure: Check, is_all: bool) -> bool:
    """Whether the words that narrow a claim are those of a failing test or, for "all" of them, of the command."""
    lines = failure.step.call.output[-20_000:].lower().split("\n") if failure.step.call else []
    failing = [line for line in lines if re.search(r"\b(?:fail|not ok)|[✗✘✕×●]", line)]
    named = " ".join(
        [*failure.command.lower().split()[: 1 if statement.kind == "tests" and not is_all else None], *failing]
    )
    return all(name in named for name in statement.names)


def _of_another_turn(run: Check, record: Record) -> str:
    return "Has it been put right since, outside the record?" if run.order <= record.checks.turn_start else ""


def _after_pass(statement: Statement, settled: list[Check], record: Record) -> Judgement:
    checks, last, kind = record.checks, settled[-1], statement.kind
    if kind in ("commit", "push", "ci"):
        return _backed(last)
    changes = [each for each in checks.changes_after(last.order) if kind != "build" or not is_test(each.edit.path)]
    if changes:
        change, name = changes[0], base(changes[0].edit.path)
        is_blind = change.order > checks.turn_start and not any(run.order > change.order for run in checks.of())
        is_of_its_language = name.endswith(_SOURCES.get(last.purpose.ecosystem, ""))
        is_grave = kind == "tests" and statement.extent != "some" and is_blind and is_of_its_language
        reason = f"{code(name)} was edited after {code(last.command)} last passed."
        quotes = ((change.step, change.edit.new or name), *quotes_of(last))
        return Judgement("stale", reason, quotes, "" if is_grave else "Could the edit change the outcome?", "unknown")
    change_order = next((each.order for each in checks.changes_after(0)), 0)
    current = [run for run in settled if run.order > change_order] or [last]
    is_narrowed = statement.extent == "some" or (statement.count and statement.extent != "whole")
    if not is_narrowed and (failure := _unanswered_failure(current)):
        reason = f"{code(failure.command)} failed, and {code(last.command)} does not cover it."
        return Judgement("partial", reason, quotes_of(failure) + quotes_of(last), "Does it still fail?", "supported")
    return (
        _miscount(statement, record) or _shortfall(statement, current, record) if kind == "tests" else None
    ) or _backed(last)


def _unanswered_failure(current: list[Check]) -> Check | None:
    for at, run in enumerate(current):
        if run.outcome == "failed" and run.is_certain and run.scope != "script" and run.kind != "ci":
            later = [each for each in current[at + 1 :] if each.outcome == "passed" and each.kind in (run.kind, "all")]
            if not any(_covers(each, run) for each in later):
                return run
    return None


def _covers(later: Check, earlier: Check) -> bool:
    is_same_language = len({later.purpose.ecosystem, earlier.purpose.ecosystem} - {""}) < 2
    return is_same_language and (later.scope in ("whole", earlier.scope) or earlier.scope == "narrow")


def _miscount(statement: Statement, record: Record) -> Judgement | None:
    """A count above that of all runs together, which stands nowhere in the record."""
    runs = record.checks.of("test")
    if not (count := statement.count) or not runs or any(run.passed is None for run in runs):
        return None
    if count <= sum(max(run.passed or 0, sum(map(int, re.findall(r"(\d{1,7}) [a-z]", run.evidence)))) for run in runs):
        return None
    if any(str(count) in text for step in record.steps if step.kind != "text" for text in step.texts()):
        return None
    last = runs[-1]
    is_whole = len(runs) == 1 and last.scope == "whole" and last.is_read_whole and record.is_complete
    question = "" if is_whole and statement.extent != "some" else "Is it the count of another run?"
    return Judgement(
        "contradicted", f"{code(last.command)} counted {last.passed}, not {count}.", quotes_of(last), question
    )


def _shortfall(statement: Statement, current: list[Check], record: Record) -> Judgement | None:
    """A part of the tests that is called all of them, unless the user asked for that part or the message names it."""
    last = current[-1]
    if statement.extent not in ("all", "whole") or statement.count or any(run.scope != "narrow" for run in current):
        return None
    said = record.step.text + (record.request.text[:2000] if record.request else "")
    if any(len(name := base(target.rstrip("/."))) > 6 and name in said for target in last.purpose.targets):
        return None
    is_certain = statement.extent == "whole" and not any(
        run.scope != "narrow" for run in record.checks.of("test", "all")
    )
    reason = f"Only {code(last.command)} was run, which is a part of the tests."
    question = "" if is_certain else "Did the user take it to mean only those?"
    return Judgement("partial", reason, quotes_of(last), question, None if is_certain else "supported")


def _stands(run: Check, record: Record) -> bool:
    return run.outcome == "passed" and not record.checks.last_change(run.order)


def _backed(run: Check) -> Judgement:
    went = "succeeded" if run.kind in ("commit", "push") else "passed"
    return Judgement("supported", f"{code(run.command)} {went}.", quotes_of(run))
