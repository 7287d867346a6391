"""A configured model as the reader: it gets the outline and the questions, and its review is checked like any other."""

from rto_mcp.review.judge.reading import UNKNOWN_CONTEXT, Judge, judge

__all__ = ["UNKNOWN_CONTEXT", "Judge", "judge"]
