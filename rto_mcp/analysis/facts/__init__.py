"""Facts: what a trace shows, derived once in one pass, and the same for every format."""

from rto_mcp.analysis.facts.actions import Action, ActionKind, action_of
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.record import Facts, Tracker
from rto_mcp.analysis.facts.shell import Command, parse

__all__ = ["Action", "ActionKind", "Command", "Edit", "Facts", "Tracker", "action_of", "parse"]
