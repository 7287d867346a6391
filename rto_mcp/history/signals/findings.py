"""The instruction that keeps being broken, the claim that keeps being false, and other findings that recur."""

from collections.abc import Iterator, Mapping

from rto_mcp.core.findings import AnalysisResult
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import Event


def recurring_findings(result: AnalysisResult, events: Mapping[int, Event], tokens_a_step: int) -> Iterator[Incident]:
    """`events` are those that the findings cite, by step."""
    return iter(())
