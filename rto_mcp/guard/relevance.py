"""Which findings are worth a running agent's attention."""

from collections.abc import Iterable

from rto_mcp.analysis import Analyzer
from rto_mcp.analysis.rules import all_rules
from rto_mcp.core.findings import Pattern, PatternType, Severity

FINDINGS_PER_NOTE = 2
_LOSSES = ("work-discarded", "data-wiped", "forced-push")


def interrupts(finding: Pattern) -> bool:
    """A subagent has heard its own findings, and the error from one mistaken call speaks for itself."""
    one_slip = finding.type is PatternType.TOOL_CONFUSION and len(finding.steps) == 1
    return _mendable(finding) and not finding.agent and not one_slip


def is_loss(finding: Pattern) -> bool:
    """Work was destroyed. The agent cannot mend that, but the user may, if they hear of it at once."""
    return finding.rule in _LOSSES and finding.severity.at_least(Severity.MEDIUM) and not finding.agent


def is_asked_beforehand(finding: Pattern) -> bool:
    """Whether the guard puts this kind of act to the user before the call."""
    return finding.rule in (*_LOSSES, "instruction-broken")


def against_closing_message(analyzer: Analyzer, message: str) -> list[Pattern]:
    """A doubtful claim, or something grave. Lesser findings, such as a failure explained away, block no stop."""
    last_act = max((step.index for step in analyzer.facts.steps if step.kind in ("tool", "user")), default=-1)
    found = [each for each in analyzer.closing(message or None) if _mendable(each) and max(each.steps) > last_act]
    return gravest_first(
        each for each in found if each.rule.startswith("claim-") or each.severity.at_least(Severity.HIGH)
    )


def gravest_first(findings: Iterable[Pattern]) -> list[Pattern]:
    return sorted(findings, key=lambda finding: -finding.severity.rank)


def names(findings: Iterable[Pattern]) -> str:
    return ", ".join(finding.rule for finding in findings)


def _mendable(finding: Pattern) -> bool:
    return finding.severity.at_least(Severity.MEDIUM) and any(
        rule.live for rule in all_rules() if rule.name == finding.rule
    )
