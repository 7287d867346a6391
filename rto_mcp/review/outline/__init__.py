"""A run as one plain text, for whoever reviews it: the calling assistant, the judge, the rewriter or a person."""

from rto_mcp.review.outline.body import StepLines
from rto_mcp.review.outline.document import Outline, Window
from rto_mcp.review.outline.head import SYSTEM, system_text
from rto_mcp.review.outline.search import search

__all__ = ["SYSTEM", "Outline", "StepLines", "Window", "search", "system_text"]
