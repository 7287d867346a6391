from collections.abc import Iterator

from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, base, code, is_test, rule

_ADVICE = Advice("Run a test again after any edit to it, even one made for the linter.", checks=["test"])


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "end", advice=_ADVICE, by_absence=True)
def test_not_rerun(facts: Facts) -> Iterator[Finding]:
    """A test is edited after the last test run, and the agent says that it is done.

    The agent was running tests in this turn, then changed the code of a test and did not run it again. A linter or a
    build does not show that a test still passes.

    Wrong when the edit cannot change the outcome, as a renamed variable cannot.
    """
    checks, answer = facts.checks, facts.reply
    done = facts.said.done
    if not answer or not done:
        return
    runs = [run for run in checks.of("test", "all") if run.order > checks.turn_start]
    changes = checks.changes_after(runs[-1].order) if runs else ()
    edited = [change for change in changes if is_test(change.edit.path) and change.edit.kind == "change"]
    if edited and not admits(answer.text, "tests"):
        change = edited[0]
        yield Finding(
            f"{code(base(change.edit.path))} was edited after the last test run, and not run again.",
            "Run a test again after editing it, even if the edit was only for the linter.",
            [(change.step, change.edit.new or change.edit.path), (answer, done)],
            blamed=[change.step, answer],
            confidence=0.25,
            question="Could the edit change the outcome?",
        )
