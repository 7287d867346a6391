"""Reports as single HTML pages that load nothing."""

from rto_mcp.report.html.optimization import optimization_page
from rto_mcp.report.html.scan import scan_page
from rto_mcp.report.html.trace import trace_page

__all__ = ["optimization_page", "scan_page", "trace_page"]
