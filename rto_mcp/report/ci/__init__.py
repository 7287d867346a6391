"""What a build needs: a rule for when a run fails it, and the files that CI systems read."""

from rto_mcp.report.ci.gate import Gate
from rto_mcp.report.ci.junit import JUnit
from rto_mcp.report.ci.sarif import Sarif

__all__ = ["Gate", "JUnit", "Sarif"]
