"""The data models, in their earlier place."""

from rto_mcp.core.findings import AnalysisResult, Pattern, PatternType, Severity
from rto_mcp.core.trace import ReasoningTrace, ThinkingBlock, ToolCall
from rto_mcp.optimize.results import LoopIteration, LoopResult, OptimizationResult, PromptDiff

__all__ = [
    "AnalysisResult",
    "LoopIteration",
    "LoopResult",
    "OptimizationResult",
    "Pattern",
    "PatternType",
    "PromptDiff",
    "ReasoningTrace",
    "Severity",
    "ThinkingBlock",
    "ToolCall",
]
