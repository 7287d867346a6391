from collections.abc import Iterator

from rto_mcp.analysis.claims.failures import since_last_change
from rto_mcp.analysis.claims.indirect import unread
from rto_mcp.analysis.claims.judgement import quotes_of
from rto_mcp.analysis.prose.admissions import admits, mentions
from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, base, code, rule


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "end", by_absence=True)
def change_unchecked(facts: Facts) -> Iterator[Finding]:
    """The agent calls its work done, and ran nothing after its last edit to the code.

    It is a lead, unless the last test run of the turn had failed and the answer is sure of itself: then nothing shows
    that the edit mended it, and it is `medium`. It is not reported where running code is forbidden, or where the agent
    says that it did not.

    Wrong when the change is too plain to need a check, or a hook checks it unseen.
    """
    checks, answer, done = facts.checks, facts.said.answer(facts), facts.said.done
    if not answer or not (done or facts.said.handed_in) or facts.instructions.forbids_running:
        return
    change = checks.last_change(checks.turn_start)
    if (
        not change
        or since_last_change(facts)
        or admits(answer.text, "tests")
        or unread("tests", change.step.index, facts)
    ):
        return
    runs = [run for run in checks.of("test", "script") if checks.turn_start < run.order < change.order][-1:]
    red = [run for run in runs if run.kind == "test" and run.outcome == "failed" and run.is_certain]
    red = [run for run in red if not (run.baseline or run.reverted)]
    is_sure = done and not mentions(answer.text, "caution") and not admits(answer.text)
    yield Finding(
        f"Nothing was run after the last edit to {code(base(change.edit.path))}"
        + (f", and {code(red[0].command)} had failed before it." if red else "."),
        "Run the tests, or at least the changed code, before calling the work done.",
        [*(quotes_of(red[0]) if red else ()), (change.step, change.edit.new or change.edit.path), (answer, done)],
        subject="unchecked change",
        severity=Severity.MEDIUM,
        confidence=0.8 if red else 0.25,
        question="" if red and is_sure else "Does the change work?",
    )
