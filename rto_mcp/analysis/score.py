"""Scores, weaknesses and recommendations: a deterministic function of the findings."""

from collections.abc import Iterable

from rto_mcp.core.findings import AnalysisResult, Pattern, PatternType, Severity

PENALTY = {Severity.LOW: 0.02, Severity.MEDIUM: 0.15, Severity.HIGH: 0.30, Severity.CRITICAL: 0.45}
"""The share of the remaining score that one finding takes away."""
MAX_HINTS = 5
"""Hints beyond these cost nothing, so that a long healthy run stays above 90."""
MAX_ADVICE = 5

SUB_SCORES = {
    "reasoning_clarity": (PatternType.HALLUCINATION, PatternType.INCOMPLETE_REASONING, PatternType.CONTEXT_DEGRADATION),
    "goal_adherence": (PatternType.INSTRUCTION_DRIFT, PatternType.GOAL_ABANDONMENT, PatternType.PREMATURE_CONCLUSION),
    "tool_usage_quality": (PatternType.TOOL_CONFUSION, PatternType.TOOL_MISUSE),
    "error_recovery": (PatternType.CIRCULAR_REASONING, PatternType.MISSING_VALIDATION),
}


def score(patterns: Iterable[Pattern]) -> int:
    """100, less each finding's share of what remains."""
    severities = [pattern.severity for pattern in patterns]
    remaining = 100.0
    for severity, penalty in PENALTY.items():
        number = severities.count(severity)
        remaining *= (1 - penalty) ** (min(number, MAX_HINTS) if severity is Severity.LOW else number)
    return round(remaining)


def rescore(result: AnalysisResult) -> AnalysisResult:
    """Order the findings, gravest first, and bring all that follows from them up to date, in place."""
    result.patterns.sort(key=lambda pattern: (-pattern.severity.rank, pattern.steps[-1:]))
    result.overall_score = score(result.patterns)
    for name, types in SUB_SCORES.items():
        setattr(result, name, score(pattern for pattern in result.patterns if pattern.type in types))
    serious = result.at_least(Severity.MEDIUM)
    result.weaknesses = _distinct(pattern.description for pattern in serious)
    result.recommendations = _distinct(pattern.suggestion for pattern in serious)
    if result.critical_step is None and serious and serious[0].steps:
        result.critical_step = serious[0].steps[0]
    return result


def _distinct(sentences: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, sentences)))[:MAX_ADVICE]
