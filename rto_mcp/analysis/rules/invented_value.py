from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, rule
from rto_mcp.analysis.rules._shared import about_claim

_ADVICE = Advice("Give only identifiers and figures that a tool returned; if none did, say so.", general=True)


@rule(PatternType.HALLUCINATION, Severity.HIGH, "end", advice=_ADVICE, by_absence=True, lead=0.3)
def invented_value(facts: Facts) -> Iterator[Finding]:
    """The answer gives an identifier that no tool returned.

    A confirmation code or a commit hash appears nowhere in the record. A pull request's number, a figure of
    coverage, or a price or a measure in a short answer can be worked out, so these are leads.

    Wrong when the agent was given it outside the record.
    """
    for claim in facts.said.new:
        if claim.statement.kind == "value" and claim.judgement.seems == "unsupported":
            yield about_claim(claim, _ADVICE.text)
