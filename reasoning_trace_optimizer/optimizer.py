"""Rewriting, under its earlier names."""

from rto_mcp.api.optimize.rewrite import PromptOptimizer
from rto_mcp.report.optimization import format_optimization_report

__all__ = ["PromptOptimizer", "format_optimization_report"]
