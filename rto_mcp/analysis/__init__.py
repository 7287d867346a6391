"""From a trace to facts, and from facts to findings. Nothing here calls a model, except `judge`."""

from rto_mcp.analysis.engine import Analyzer, analyze
from rto_mcp.analysis.fingerprint import rules_fingerprint

__all__ = ["Analyzer", "analyze", "rules_fingerprint"]
