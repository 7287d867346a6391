"""From a trace to facts, and from facts to findings. Nothing here calls a model."""

from rto_mcp.analysis.engine import Analyzer, analyze
from rto_mcp.analysis.fingerprint import rules_fingerprint
from rto_mcp.core.moved import keep_paths

__all__ = ["Analyzer", "analyze", "rules_fingerprint"]

keep_paths(__name__, {"judge": "review.judge", "judge.review": "review.judge.reading"})
