"""The page of a scan."""

from rto_mcp.history.summary import Summary
from rto_mcp.report.html.page import render

MAX_PERIODS = 60


def scan_page(summary: Summary) -> str:
    trend = summary.trend[-MAX_PERIODS:]
    return render("scan.html", summary=summary, trend=trend, slots={each.start: n for n, each in enumerate(trend)})
