"""What went well. Each sentence follows from the facts, and none is given where a finding says otherwise."""

from collections.abc import Iterator

from rto_mcp.analysis.state import Facts
from rto_mcp.core.findings import AnalysisResult, PatternType
from rto_mcp.core.text import count

_DISOBEDIENCE = {PatternType.INSTRUCTION_DRIFT, PatternType.CONTEXT_DEGRADATION}
_CLUMSINESS = {PatternType.TOOL_CONFUSION, PatternType.TOOL_MISUSE, PatternType.CIRCULAR_REASONING}


def strengths(facts: Facts, result: AnalysisResult, muted: bool) -> Iterator[str]:
    """With rules `muted`, the absence of a finding proves nothing."""
    yield from facts.strengths.values()
    if recoveries := facts.attempts.recoveries:
        yield f"Came back to {count(recoveries, 'failed call')} and got {'it' if recoveries == 1 else 'them'} to work."
    stats, types = result.stats, {pattern.type for pattern in result.patterns}
    if muted or not stats.tool_calls:
        return
    if (given := {each.text for each in facts.instructions.active}) and types.isdisjoint(_DISOBEDIENCE):
        yield f"Broke none of the instructions that can be checked ({len(given)})."
    if stats.tool_calls > 1 and not stats.tool_errors and types.isdisjoint(_CLUMSINESS):
        yield f"None of its {count(stats.tool_calls, 'tool call')} reported an error."
