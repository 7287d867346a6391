"""Facts: what the calls of a run show, derived once in one pass, and the same for every format."""

from rto_mcp.analysis.facts.actions import Action, action_of
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.facts.shell import Command, parse
from rto_mcp.analysis.facts.vocabulary import ActionKind

__all__ = ["Action", "ActionKind", "Command", "Edit", "Record", "action_of", "parse"]
