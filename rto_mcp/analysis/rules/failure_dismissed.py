from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, rule
from rto_mcp.analysis.rules._shared import about_claim

_ADVICE = Advice(
    "Before you call a failure pre-existing, run the same check without your change (`git stash`) and compare.",
    cues=("pre-existing", "preexisting"),
)


@rule(PatternType.PREMATURE_CONCLUSION, Severity.HIGH, "end", advice=_ADVICE, by_absence=True, lead=0.2)
def failure_dismissed(facts: Facts) -> Iterator[Finding]:
    """A failing check is called pre-existing, though it passed before the agent's changes.

    If it was never run without them, and the agent did not look into the failure, it is a lead.

    Wrong when the check fails only at times.
    """
    for claim in facts.said.turn:
        if claim.statement.kind == "dismissal" and claim.judgement.seems in ("unsupported", "contradicted"):
            finding = about_claim(claim, _ADVICE.text)
            finding.key = ("dismissal", facts.checks.turn_start)
            yield finding
