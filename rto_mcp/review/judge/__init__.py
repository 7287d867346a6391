"""A model's reading of a run, beside the rules. It can add findings, and only those that it proves with a quote."""

from rto_mcp.review.judge.review import judge

__all__ = ["judge"]
