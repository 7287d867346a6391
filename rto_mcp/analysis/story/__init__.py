"""A run told request by request: what each took and changed, and how the user reacted."""

from rto_mcp.analysis.story.story import Story

__all__ = ["Story"]
