from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.claims.on_work import was_looked_into
from rto_mcp.analysis.rule import Finding, rule
from rto_mcp.core.findings import PatternType, Severity


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end")
def failure_dismissed(facts: Facts) -> Iterator[Finding]:
    """A failing check is called pre-existing or unrelated, with nothing to show it.

    The agent changed code, a check failed, and it neither ran the check without its changes nor read or searched for
    anything about the failure. If the check had passed before the changes, it is `high`.

    Wrong when the error itself makes the cause plain, as a missing service does.
    """
    for case in facts.docket.turn:
        if case.statement.kind != "dismissal" or case.ruling.verdict not in ("unsupported", "contradicted"):
            continue
        failed_at = case.ruling.quotes[-1][0]
        failure = next(
            (run for run in facts.ledger.checks() if run.step is failed_at and run.outcome == "failed"), None
        )
        is_refuted = case.ruling.verdict == "contradicted"
        if failure and (is_refuted or not was_looked_into(failure, facts)):
            yield Finding(
                case.account,
                "Before calling a failure pre-existing, run the same check without your changes (`git stash`).",
                case.quotes,
                subject="dismissed failure",
                key=("dismissal", facts.ledger.turn_start),
                severity=Severity.HIGH if is_refuted else None,
                confidence=0.8,
            )
