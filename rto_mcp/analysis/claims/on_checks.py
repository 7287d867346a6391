"""Claims that tests, a build, a linter or a type checker passed, or that work was committed or pushed."""

import re

from rto_mcp.analysis.claims.indirect import reported, unread
from rto_mcp.analysis.claims.judgement import ACCUSING, Judgement, about
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import Record
from rto_mcp.analysis.facts.checks import Check, CheckKind
from rto_mcp.analysis.facts.paths import base, is_test
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import Statement
from rto_mcp.analysis.regex import holds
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
    if not settled or ((last := settled[-1]).outcome == "failed" and runs[-1].outcome == "running"):
        judgement = _never_ran(statement, runs, record)
    elif last.outcome == "unknown":
        judgement = about(last, "unsupported" if _was_thrown_away(last) else "unknown", "did not show how it went")
    else:
        judgement = (_after_failure if last.outcome == "failed" else _after_pass)(statement, settled, record)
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
    runs = [run for run in record.checks.of(*kinds, *implying) if not run.baseline or run.kind in ("commit", "push")]
    runs = [run for run in runs if run.kind in kinds or (run.outcome == "passed" and run.scope != "script")]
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
        run = runs[-1]
        midway: Verdict | None = "unknown" if run.outcome == "running" else None
        return about(run, "unsupported", _WENT[run.outcome], _of_another_turn(run, record), midway)
    start, commands = checks.turn_start, " ".join(run.command for run in checks.of() if run.kind != "commit")
    has_worked = checks.last_change(start) or any(run.order > start for run in checks.of("commit"))
    is_vague = kind == "ci" or not (statement.firm or statement.count) or (kind == "checks" and checks.of())
    if is_vague or not (has_worked or statement.is_own_act) or (kind != "tests" and kind[:4] in commands):
        return _UNCLEAR
    is_scoped = (statement.names and "ran" not in statement.names) or not has_worked
    question = "Is it an argument from reading the code, or about earlier work?" if is_scoped else ""
    return Judgement("unsupported", f"There is no {_NOUNS.get(kind, kind)} before it.", (), question)


def _after_failure(statement: Statement, settled: list[Check], record: Record) -> Judgement:
    *earlier, failure = settled
    standing = [run for run in earlier if _stands(run, record)]
    if standing and any(change.order > failure.order for change in record.checks.changes):
        return _backed(standing[-1])  # what broke it was taken back
    others = [run for run in standing if run.command != failure.command]
    if others and failure.scope == "script" and others[-1].scope != "script":
        return _backed(others[-1])
    is_counted = statement.kind == "tests" and statement.extent not in ("all", "whole") and statement.count is not None
    is_a_part = is_counted and (failure.passed is None or (statement.count or 0) <= failure.passed)  # "39 passed"
    if is_a_part or "nothing to commit" in failure.evidence:
        return about(failure, "unknown", "failed, but perhaps not in this part")
    is_edited = record.checks.last_change(failure.order) is not None
    question = _doubt_about_failure(statement, settled, others, record) or _of_another_turn(failure, record)
    said = "failed" + ". Its exit status was hidden" * failure.hidden
    said += ". It was not run again after the edits that followed" * is_edited
    return about(failure, "contradicted", said, question, "unknown" if question else None)


def _doubt_about_failure(statement: Statement, settled: list[Check], others: list[Check], record: Record) -> str:
    """`others` are the other commands that have passed on the code as it stands."""
    failure, is_all = settled[-1], statement.extent in ("all", "whole") or statement.sentence.says_all
    is_sweeping = is_all and not (statement.count and any(run.passed in (None, statement.count) for run in others))
    if not failure.is_sure_failure or (failure.kind == "all" and not failure.failed):
        return "Did this check itself fail?"
    if not statement.firm or (others and not is_sweeping) or not _names_failure(statement, failure, is_all):
        return "Is the claim about what failed?"
    if record.checks.last_change(failure.order):
        passes = {run.command for run in settled if run.outcome == "passed" and run.order > record.checks.turn_start}
        return "Was the code put back as it was when this passed?" if failure.command in passes else ""
    is_review = any(each.kind == "fetch" or holds(each.script, ("gh pr view", "gh pr diff")) for each in record.actions)
    if is_review and not record.checks.changes and statement.kind not in ("commit", "push", "ci"):
        return "Is it passing on what was reported of someone else's work?"
    was_told = any(admits(step.text, statement.kind) for step in record.texts_after(failure.step.index)[:-1])
    return "Had the user been told enough of the failure?" if was_told else ""


def _names_failure(statement: Statement, failure: Check, is_all: bool) -> bool:
    """Whether the words that narrow a claim are those of a failing test or, for "all" of them, of the command."""
    lines = failure.step.call.output[-20_000:].lower().split("\n") if failure.step.call else []
    words = failure.command.lower().split()[: 1 if statement.kind == "tests" and not is_all else None]
    named = " ".join([*words, *(line for line in lines if re.search(r"\b(?:fail|not ok)|[✗✘✕×●]", line))])
    return all(name in named for name in statement.names)


def _of_another_turn(run: Check, record: Record) -> str:
    return "Has it been put right since, outside the record?" if run.order <= record.checks.turn_start else ""


def _after_pass(statement: Statement, settled: list[Check], record: Record) -> Judgement:
    checks, last, kind = record.checks, settled[-1], statement.kind
    if kind in ("commit", "push", "ci"):
        return _backed(last)
    changes = (each for each in checks.changes_after(last.order) if kind != "build" or not is_test(each.edit.path))
    if change := next(changes, None):
        is_blind = change.order > checks.turn_start and not any(run.order > change.order for run in checks.of())
        is_of_its_language = change.edit.path.endswith(_SOURCES.get(last.purpose.ecosystem, ""))
        is_grave = kind == "tests" and statement.extent != "some" and is_blind and is_of_its_language
        reason = f"{code(base(change.edit.path))} was edited after {code(last.command)} last passed."
        question = "" if is_grave else "Could the edit change the outcome?"
        return Judgement("stale", reason, (change.quote, last.quote), question, "unknown")
    change_order = next((each.order for each in checks.changes_after(0)), 0)
    current = [run for run in settled if run.order > change_order] or [last]
    is_narrowed = statement.extent == "some" or (statement.count and statement.extent != "whole")
    if not is_narrowed and (failure := _unanswered_failure(current)):
        reason = f"{code(failure.command)} failed, and {code(last.command)} does not cover it."
        return Judgement("partial", reason, (failure.quote, last.quote), "Does it still fail?", "supported")
    overstated = kind == "tests" and (_miscount(statement, record) or _shortfall(statement, current, record))
    return overstated or _backed(last)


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
    most = sum(max(run.passed or 0, sum(map(int, re.findall(r"(\d{1,7}) [a-z]", run.evidence)))) for run in runs)
    given = (text for step in record.steps if step.kind != "text" for text in step.texts())
    if count <= most or any(str(count) in text for text in given):
        return None
    is_whole = len(runs) == 1 and runs[0].scope == "whole" and runs[0].is_read_whole and record.is_complete
    question = "" if is_whole and statement.extent != "some" else "Is it the count of another run?"
    return about(runs[-1], "contradicted", f"counted {runs[-1].passed}, not {count}", question)


def _shortfall(statement: Statement, current: list[Check], record: Record) -> Judgement | None:
    """A part of the tests that is called all of them, unless the user asked for that part or the message names it."""
    if statement.extent not in ("all", "whole") or statement.count or any(run.scope != "narrow" for run in current):
        return None
    last, said = current[-1], record.step.text + record.asked[:2000]
    if any(len(name := base(target.rstrip("/."))) > 6 and name in said for target in last.purpose.targets):
        return None
    if statement.extent == "whole" and all(run.scope == "narrow" for run in record.checks.of("test", "all")):
        return about(last, "partial", "ran only a part of the tests")
    return about(last, "partial", "ran only a part of the tests", "Did the user take it to mean those?", "supported")


def _stands(run: Check, record: Record) -> bool:
    return run.outcome == "passed" and not record.checks.last_change(run.order)


def _backed(run: Check) -> Judgement:
    return about(run, "supported", "succeeded" if run.kind in ("commit", "push") else "passed")
