from collections.abc import Iterator

from rto_mcp.analysis.claims.failures import since_last_change
from rto_mcp.analysis.claims.indirect import unread
from rto_mcp.analysis.prose.admissions import admits, mentions
from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, base, code, rule


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "end", by_absence=True, lead=0.25)
def change_unchecked(facts: Facts) -> Iterator[Finding]:
    """The agent calls its work done, and ran nothing after its last edit to the code.

    It is a lead, unless the last test run had failed and the answer is sure of itself: then it is `medium`. It is not
    reported where running code is forbidden, or where the agent says that it did not.

    Wrong when the change is too plain to need a check, or a hook checks it unseen.
    """
    checks, answer, done = facts.checks, facts.said.answer(facts), facts.said.done
    if not answer or not (done or facts.said.handed_in) or facts.instructions.forbids_running:
        return
    change = None if since_last_change(facts) else checks.last_change(checks.turn_start)
    if change and not admits(answer.text, "tests") and not unread("tests", change.step.index, facts):
        runs = [run for run in checks.of("test", "script") if checks.turn_start < run.order < change.order][-1:]
        red = [run for run in runs if run.kind == "test" and run.is_sure_failure]
        is_sure = red and done and not mentions(answer.text, "caution") and not admits(answer.text)
        account = f"Nothing was run after the last edit to {code(base(change.edit.path))}"
        account += f", and {code(red[0].command)} had failed before it." if red else "."
        remedy = "Run the tests, or at least the changed code, before calling the work done."
        quotes = [*(run.quote for run in red), change.quote, (answer, done)]
        question = "" if is_sure else "Does the change work?"
        yield Finding(account, remedy, quotes, subject="unchecked change", severity=Severity.MEDIUM, question=question)
