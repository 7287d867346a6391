"""From a trace to facts, and from facts to findings. Nothing here calls a model."""

from rto_mcp.analysis.engine import Analyzer, analyze
from rto_mcp.analysis.fingerprint import rules_fingerprint
from rto_mcp.analysis.old_paths import keep_old_paths

__all__ = ["Analyzer", "analyze", "rules_fingerprint"]

keep_old_paths()
