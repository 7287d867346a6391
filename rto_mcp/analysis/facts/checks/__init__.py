"""Checks: runs of tests, builds, linters and type checkers, commits and pushes, with how each went."""

from rto_mcp.analysis.facts.checks.check import Check, Outcome
from rto_mcp.analysis.facts.checks.purpose import CheckKind, Scope
from rto_mcp.analysis.facts.checks.reading import read_checks

__all__ = ["Check", "CheckKind", "Outcome", "Scope", "read_checks"]
