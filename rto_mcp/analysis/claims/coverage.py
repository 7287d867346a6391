"""Whether a passing test run covers as much as the claim says."""

import re
from itertools import combinations

from rto_mcp.analysis.claims.judgement import Judgement, quotes_of
from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.paths import base, is_test
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.prose.statements import Statement


def with_coverage(statement: Statement, backed: Judgement, settled: list[Check], record: Record) -> Judgement:
    """`backed`, unless the claim gives a count that no run gave, or calls a subset "all"."""
    change = record.checks.last_change()
    current = [run for run in settled if run.order > (change.order if change else 0)] or settled[-1:]
    last = current[-1]
    if _is_miscounted(statement, current, record):
        return Judgement(
            "contradicted", f"{code(last.command)} counted {last.passed}, not {statement.count}.", quotes_of(last)
        )
    if _is_uncounted(statement, current, record):
        return Judgement("unsupported", f"{code(last.command)} gave no count of {statement.count}.", quotes_of(last))
    if statement.extent == "some" or (statement.count and statement.extent != "whole"):
        return backed
    if failure := _unanswered_failure(current):
        reason = f"{code(failure.command)} failed, and {code(last.command)} does not cover it."
        return Judgement("partial", reason, quotes_of(failure) + quotes_of(last), backed)
    if statement.extent == "plain" or any(run.scope == "whole" and run.outcome == "passed" for run in current):
        return backed
    reason = f"Only {code(last.command)} was run, which is a part of the tests."
    if statement.extent == "whole":
        return Judgement("partial", reason, quotes_of(last), is_slight=_is_spelled_out(last, record))
    if last.scope == "script" or _is_spelled_out(last, record):
        return backed
    if _wider_failure(settled, record):
        return Judgement("partial", reason, quotes_of(last), backed)
    edited = record.checks.changes_after(record.checks.turn_start)
    if any(run.scope == "part" for run in current) or (
        change and change.order > record.checks.turn_start and all(is_test(each.edit.path) for each in edited)
    ):
        return backed
    return Judgement("partial", reason, quotes_of(last), backed)


def _is_miscounted(statement: Statement, current: list[Check], record: Record) -> bool:
    """A smaller count than the runner's may be that of the new tests, or of the tests that it names."""
    count, last = statement.count, current[-1]
    if not count or any(run.passed is None for run in current) or not last.step.call:
        return False
    may_be_part = (
        statement.extent != "all" or len(current) > 1 or any(is_test(each.edit.path) for each in record.checks.changes)
    )
    if may_be_part and count <= sum((run.passed or 0) + (run.skipped or 0) for run in current):
        return False
    if count in (last.passed, (last.passed or 0) + (last.skipped or 0)):
        return False
    parts = map(int, re.findall(r"\d{1,7}", last.evidence)[:8])
    if count in map(sum, combinations(parts, 2)):  # "3 doctests, 40 tests"
        return False
    return not re.search(rf"(?<![\d.]){count}(?![\d.%])", last.step.call.output[-20_000:])


def _is_uncounted(statement: Statement, current: list[Check], record: Record) -> bool:
    """Whether a count can have come from nowhere: no runner gave one, and the record has fewer lines than that."""
    if not statement.count or any(run.passed is not None for run in current) or not record.is_complete:
        return False
    texts = [text for step in record.steps if step.kind not in ("text", "thinking") for text in step.texts()]
    is_short = sum(text.count("\n") + 1 + text.count("..") for text in texts) < statement.count
    return is_short and not any(str(statement.count) in text for text in texts)


def _unanswered_failure(current: list[Check]) -> Check | None:
    for at, run in enumerate(current):
        is_answered = any(later.outcome == "passed" and _covers(later, run) for later in current[at + 1 :])
        if run.outcome == "failed" and run.scope != "script" and run.evidence and not is_answered:
            return run
    return None


def _covers(later: Check, earlier: Check) -> bool:
    ecosystems = {later.purpose.ecosystem, earlier.purpose.ecosystem} - {""}
    if len(ecosystems) > 1:
        return False
    return later.scope == "whole" or earlier.scope == "narrow" or later.scope == earlier.scope


def _wider_failure(settled: list[Check], record: Record) -> bool:
    whole = [run for run in settled if run.scope == "whole" and run.order > record.checks.turn_start]
    return bool(whole) and whole[-1].outcome == "failed"


def _is_spelled_out(run: Check, record: Record) -> bool:
    """Whether the user asked for these tests, or the message says which were run."""
    said = record.step.text + (record.request.text[:2000] if record.request else "")
    names = [base(target.rstrip("/.")) for target in run.purpose.targets]
    return run.command in said or any(
        re.search("test|spec", name, re.I) and len(name) > 6 and name in said for name in names
    )
