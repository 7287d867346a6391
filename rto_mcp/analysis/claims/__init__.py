"""Claims: what the agent says it achieved, set against the record."""

from rto_mcp.analysis.claims.judging import judge
from rto_mcp.analysis.claims.tracker import Claims, JudgedClaim

__all__ = ["Claims", "JudgedClaim", "judge"]
