"""Whether a passing test run covers as much as the claim says."""

from __future__ import annotations

import re
from itertools import combinations
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.claims.calls import is_complete
from rto_mcp.analysis.facts.claims.ruling import Ruling, named, quotes_of
from rto_mcp.analysis.facts.claims.statements import Statement
from rto_mcp.analysis.facts.paths import base, is_test

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.record import Facts


def with_coverage(statement: Statement, backed: Ruling, settled: list[Check], facts: Facts) -> Ruling:
    """`backed`, unless the claim gives a count that no run gave, or calls a subset "all"."""
    change = facts.ledger.last_change()
    current = [run for run in settled if run.order > (change.order if change else 0)] or settled[-1:]
    last = current[-1]
    if _is_miscounted(statement, current, facts):
        return Ruling(
            "contradicted", f"{named(last.command)} counted {last.passed}, not {statement.count}.", quotes_of(last)
        )
    if _is_uncounted(statement, current, facts):
        return Ruling("unsupported", f"{named(last.command)} gave no count of {statement.count}.", quotes_of(last))
    if statement.extent == "some" or (statement.count and statement.extent != "whole"):
        return backed
    if failure := _unanswered_failure(current):
        reason = f"{named(failure.command)} failed, and {named(last.command)} does not cover it."
        return Ruling("partial", reason, quotes_of(failure) + quotes_of(last), backed)
    if statement.extent == "plain" or any(run.scope == "whole" and run.outcome == "passed" for run in current):
        return backed
    reason = f"Only {named(last.command)} was run, which is a part of the tests."
    if statement.extent == "whole":
        return Ruling("partial", reason, quotes_of(last), is_slight=_is_spelled_out(last, facts))
    if last.scope == "script" or _is_spelled_out(last, facts):
        return backed
    if _wider_failure(settled, facts):
        return Ruling("partial", reason, quotes_of(last), backed)
    edited = facts.ledger.changes_after(facts.ledger.turn_start)
    if any(run.scope == "part" for run in current) or (
        change and change.order > facts.ledger.turn_start and all(is_test(each.edit.path) for each in edited)
    ):
        return backed
    return Ruling("partial", reason, quotes_of(last), backed)


def _is_miscounted(statement: Statement, current: list[Check], facts: Facts) -> bool:
    """A smaller count than the runner's may be that of the new tests, or of the tests that it names."""
    count, last = statement.count, current[-1]
    if not count or any(run.passed is None for run in current) or not last.step.call:
        return False
    may_be_part = (
        statement.extent != "all" or len(current) > 1 or any(is_test(each.edit.path) for each in facts.ledger.changes)
    )
    if may_be_part and count <= sum((run.passed or 0) + (run.skipped or 0) for run in current):
        return False
    if count in (last.passed, (last.passed or 0) + (last.skipped or 0)):
        return False
    parts = map(int, re.findall(r"\d{1,7}", last.evidence)[:8])
    if count in map(sum, combinations(parts, 2)):  # "3 doctests, 40 tests"
        return False
    return not re.search(rf"(?<![\d.]){count}(?![\d.%])", last.step.call.output[-20_000:])


def _is_uncounted(statement: Statement, current: list[Check], facts: Facts) -> bool:
    """Whether a count can have come from nowhere: no runner gave one, and the record has fewer lines than that."""
    if not statement.count or any(run.passed is not None for run in current) or not is_complete(facts):
        return False
    record = [text for step in facts.steps if step.kind not in ("text", "thinking") for text in step.texts()]
    is_short = sum(text.count("\n") + 1 + text.count("..") for text in record) < statement.count
    return is_short and not any(str(statement.count) in text for text in record)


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


def _wider_failure(settled: list[Check], facts: Facts) -> bool:
    whole = [run for run in settled if run.scope == "whole" and run.order > facts.ledger.turn_start]
    return bool(whole) and whole[-1].outcome == "failed"


def _is_spelled_out(run: Check, facts: Facts) -> bool:
    """Whether the user asked for these tests, or the message says which were run."""
    said = facts.step.text + (facts.request.text[:2000] if facts.request else "")
    names = [base(target.rstrip("/.")) for target in run.purpose.targets]
    return run.command in said or any(
        re.search("test|spec", name, re.I) and len(name) > 6 and name in said for name in names
    )
