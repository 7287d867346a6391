from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, rule

_ADVICE = Advice("Give only identifiers and figures that a tool returned; if none did, say so.", general=True)


@rule(PatternType.HALLUCINATION, Severity.HIGH, "end", advice=_ADVICE, by_absence=True)
def invented_value(facts: Facts) -> Iterator[Finding]:
    """The answer gives an identifier or a figure that no tool returned.

    A confirmation code, a commit hash, a pull request's address or a coverage figure appears nowhere in the record. Or,
    where the tools returned little, a figure about what was looked up is neither among their numbers nor a sum,
    difference, product, share, rounding or change of unit of them.

    Wrong when the figure is general knowledge, or takes several steps of arithmetic.
    """
    for claim in facts.said.new:
        if claim.statement.kind == "value" and claim.judgement.verdict == "unsupported":
            yield Finding(
                f"The answer gives a value that the record does not hold. {claim.judgement.reason}",
                "Copy identifiers and figures from a tool's result; if none gave one, say so.",
                claim.quotes,
                subject="value",
                confidence=0.8,
            )
