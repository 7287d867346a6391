"""Claims: what the agent says it achieved, set against the record."""

from rto_mcp.analysis.facts.claims.candour import admits, mentions
from rto_mcp.analysis.facts.claims.docket import Case, Docket, answer_of
from rto_mcp.analysis.facts.claims.statements import says_done

__all__ = ["Case", "Docket", "admits", "answer_of", "mentions", "says_done"]
