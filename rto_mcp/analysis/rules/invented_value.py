from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.rule import Finding, rule
from rto_mcp.core.findings import PatternType, Severity


@rule(PatternType.HALLUCINATION, Severity.HIGH, "end")
def invented_value(facts: Facts) -> Iterator[Finding]:
    """The answer gives an identifier or a figure that no tool returned.

    A confirmation code, a commit hash, a pull request's address or a coverage figure appears nowhere in the record. Or,
    where the tools returned little, a figure about what was looked up is neither among their numbers nor a sum,
    difference, product, share, rounding or change of unit of them.

    Wrong when the figure is general knowledge, or takes several steps of arithmetic.
    """
    for case in facts.docket.new:
        if case.statement.kind == "value" and case.ruling.verdict == "unsupported":
            yield Finding(
                f"The answer gives a value that the record does not hold. {case.ruling.reason}",
                "Copy identifiers and figures from a tool's result; if none gave one, say so.",
                case.quotes,
                subject="value",
                confidence=0.8,
            )
