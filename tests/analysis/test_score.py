import pytest

from rto_mcp.analysis.score import SUB_SCORES, rescore
from rto_mcp.core.findings import AnalysisResult, Pattern, PatternType


def scored(*severities, type=PatternType.TOOL_MISUSE):
    patterns = [Pattern(type, severity, severity, suggestion="Mend it.", steps=[3]) for severity in severities]
    return rescore(AnalysisResult("t", patterns))


@pytest.mark.parametrize(
    ("severities", "score"),
    [((), 100), (["medium"], 85), (["high"], 70), (["critical"], 55), (["high", "high"], 49), (["low"] * 99, 90)],
)
def test_the_score_is_as_documented(severities, score):
    assert scored(*severities).overall_score == score


@pytest.mark.parametrize("type", PatternType)
def test_each_type_lowers_exactly_one_sub_score(type):
    result = scored("high", type=type)
    assert sorted(getattr(result, name) for name in SUB_SCORES) == [70, 100, 100, 100]


def test_advice_is_gravest_first_and_leaves_hints_out():
    result = scored("low", "medium", "critical")
    assert (result.weaknesses, result.recommendations) == (["critical", "medium"], ["Mend it."])
