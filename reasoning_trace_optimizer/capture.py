"""Capture, under its earlier names."""

from rto_mcp.api.capture import TraceCapture
from rto_mcp.report.markdown import format_trace as format_trace_for_display

__all__ = ["TraceCapture", "format_trace_for_display"]
