"""A run as one plain text, for whoever reviews it: the calling assistant, the judge, the rewriter or a person."""

from rto_mcp.review.outline.document import Outline, Window

__all__ = ["Outline", "Window"]
