"""Analysis, under its earlier names."""

from rto_mcp.api.analyze.judge import TraceAnalyzer
from rto_mcp.report.markdown import format_analysis as format_analysis_report

__all__ = ["TraceAnalyzer", "format_analysis_report"]
