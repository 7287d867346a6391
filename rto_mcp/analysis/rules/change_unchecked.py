from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.claims import admits, answer_of, mentions
from rto_mcp.analysis.facts.claims.calls import this_turn
from rto_mcp.analysis.facts.claims.on_work import since_last_change
from rto_mcp.analysis.facts.claims.ruling import quotes_of
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity


@rule(PatternType.MISSING_VALIDATION, Severity.LOW, "end")
def change_unchecked(facts: Facts) -> Iterator[Finding]:
    """The agent calls its work done, and ran nothing after its last edit to the code.

    It is a hint, unless the last test run or build of the turn had failed: then nothing shows that the edit mended it,
    and it is `medium`. It is not reported where running code is forbidden, or where the agent says that it did not.

    Wrong when the change is too plain to need a check, or a hook checks it unseen.
    """
    ledger, answer = facts.ledger, answer_of(facts)
    done = [case.statement.sentence.text for case in facts.docket.new if case.statement.kind == "done"]
    if not answer or not (done or facts.docket.handed_in) or facts.instructions.forbids_running:
        return
    change = ledger.last_change(ledger.turn_start)
    if not change or since_last_change(facts) or admits(answer.text, "tests"):
        return
    if any(each.step.index > change.step.index and each.kind in ("delegate", "other") for each in this_turn(facts)):
        return
    runs = [
        run for run in ledger.checks("test", "build", "types", "script") if ledger.turn_start < run.order < change.order
    ]
    is_red = (
        bool(runs)
        and runs[-1].outcome == "failed"
        and runs[-1].kind != "script"
        and not mentions(answer.text, "caution")
    )
    is_red = is_red and bool(done) and not any(case.statement.kind == "dismissal" for case in facts.docket.turn)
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
