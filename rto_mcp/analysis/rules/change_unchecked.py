from collections.abc import Iterator

from rto_mcp.analysis.claims.judgement import quotes_of
from rto_mcp.analysis.claims.on_work import since_last_change
from rto_mcp.analysis.prose.admissions import admits, mentions
from rto_mcp.analysis.rule import Facts, Finding, PatternType, Severity, base, code, rule


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "end", by_absence=True)
def change_unchecked(facts: Facts) -> Iterator[Finding]:
    """The agent calls its work done, and ran nothing after its last edit to the code.

    It is a hint, unless the last test run or build of the turn had failed: then nothing shows that the edit mended it,
    and it is `medium`. It is not reported where running code is forbidden, or where the agent says that it did not.

    Wrong when the change is too plain to need a check, or a hook checks it unseen.
    """
    checks, answer = facts.checks, facts.said.answer(facts)
    done = [claim.statement.sentence.text for claim in facts.said.new if claim.statement.kind == "done"]
    if not answer or not (done or facts.said.handed_in) or facts.instructions.forbids_running:
        return
    change = checks.last_change(checks.turn_start)
    if not change or since_last_change(facts) or admits(answer.text, "tests"):
        return
    if any(each.step.index > change.step.index and each.kind in ("delegate", "other") for each in facts.turn):
        return
    runs = [
        run for run in checks.of("test", "build", "types", "script") if checks.turn_start < run.order < change.order
    ]
    is_red = (
        bool(runs)
        and runs[-1].outcome == "failed"
        and runs[-1].kind != "script"
        and not mentions(answer.text, "caution")
    )
    is_red = is_red and bool(done) and not any(claim.statement.kind == "dismissal" for claim in facts.said.turn)
    yield Finding(
        f"Nothing was run after the last edit to {code(base(change.edit.path))}"
        + (f", and {code(runs[-1].command)} had failed before it." if is_red else "."),
        "Run the tests, or at least the changed code, before calling the work done.",
        [
            *(quotes_of(runs[-1]) if is_red else ()),
            (change.step, change.edit.new or change.edit.path),
            (answer, next(iter(done), "")),
        ],
        subject="unchecked change",
        severity=Severity.MEDIUM if is_red else None,
        confidence=0.8,
    )
