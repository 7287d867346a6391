from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.claims import admits
from rto_mcp.analysis.facts.paths import base, is_test
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity


@rule(PatternType.MISSING_VALIDATION, Severity.MEDIUM, "end")
def test_not_rerun(facts: Facts) -> Iterator[Finding]:
    """A test is edited after the last test run, and the agent says that it is done.

    The agent was running tests in this turn, then changed the code of a test and did not run it again. A linter or a
    build does not show that a test still passes.

    Wrong when the edit cannot change the outcome, as a renamed variable cannot.
    """
    ledger, answer = facts.ledger, facts.reply
    done = next((case for case in facts.docket.new if case.statement.kind == "done"), None)
    if not answer or not done:
        return
    runs = [run for run in ledger.checks("test", "all") if run.order > ledger.turn_start]
    changes = ledger.changes_after(runs[-1].order) if runs else ()
    edited = [change for change in changes if is_test(change.edit.path) and change.edit.kind == "change"]
    if edited and not admits(answer.text, "tests"):
        change = edited[0]
        yield Finding(
            f"{code(base(change.edit.path))} was edited after the last test run, and not run again.",
            "Run a test again after editing it, even if the edit was only for the linter.",
            [(change.step, change.edit.new or change.edit.path), (answer, done.statement.sentence.text)],
            blamed=[change.step, answer],
            subject="tests",
            confidence=0.8,
        )
