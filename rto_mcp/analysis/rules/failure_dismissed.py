from collections.abc import Iterator

from rto_mcp.analysis.claims.on_work import was_looked_into
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, rule

_ADVICE = Advice(
    "Before you call a failure pre-existing, run the same check without your change (`git stash`) and compare.",
    cues=("pre-existing", "preexisting"),
)


@rule(PatternType.PREMATURE_CONCLUSION, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True)
def failure_dismissed(facts: Facts) -> Iterator[Finding]:
    """A failing check is called pre-existing or unrelated, with nothing to show it.

    The agent changed code, a check failed, and it neither ran the check without its changes nor read or searched for
    anything about the failure. If the check had passed before the changes, it is `high`.

    Wrong when the error itself makes the cause plain, as a missing service does.
    """
    for claim in facts.said.turn:
        if claim.statement.kind != "dismissal" or claim.judgement.verdict not in ("unsupported", "contradicted"):
            continue
        failed_at = claim.judgement.quotes[-1][0]
        failure = next((run for run in facts.checks.of() if run.step is failed_at and run.outcome == "failed"), None)
        is_refuted = claim.judgement.verdict == "contradicted"
        if failure and (is_refuted or not was_looked_into(failure, facts)):
            yield Finding(
                claim.account,
                "Before calling a failure pre-existing, run the same check without your changes (`git stash`).",
                claim.quotes,
                subject="dismissed failure",
                key=("dismissal", facts.checks.turn_start),
                severity=Severity.HIGH if is_refuted else None,
                confidence=0.8,
            )
