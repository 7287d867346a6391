"""Run one task and print the run. Set a model first, as docs/models.md describes."""

from rto_mcp import TraceCapture
from rto_mcp.report.markdown import format_trace

trace = TraceCapture().run("A train leaves at 09:40 and arrives at 13:05. How long is the journey?")
print(format_trace(trace))
if not trace.success:
    raise SystemExit(trace.error)
