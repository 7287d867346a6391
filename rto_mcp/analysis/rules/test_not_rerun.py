from collections.abc import Iterator

from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, base, code, is_test, rule

_ADVICE = Advice("Run a test again after any edit to it, even one made for the linter.", checks=["test"])


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "end", advice=_ADVICE, by_absence=True, lead=0.25)
def test_not_rerun(facts: Facts) -> Iterator[Finding]:
    """A test is edited after the last test run, and the agent says that it is done.

    The agent was running tests in this turn, then changed the code of a test and did not run it again. A linter or a
    build does not show that a test still passes.

    Wrong when the edit cannot change the outcome, as a renamed variable cannot.
    """
    checks, answer, done = facts.checks, facts.reply, facts.said.done
    runs = [run for run in checks.of("test", "all") if run.order > checks.turn_start] if done else []
    changes = checks.changes_after(runs[-1].order) if runs else ()
    change = next((each for each in changes if is_test(each.edit.path) and each.edit.kind == "change"), None)
    if answer and change and not admits(answer.text, "tests"):
        account = f"{code(base(change.edit.path))} was edited after the last test run, and not run again."
        quotes, question = [change.quote, (answer, done)], "Could the edit change the outcome?"
        yield Finding(account, _ADVICE.text, quotes, [change.step, answer], question=question)
