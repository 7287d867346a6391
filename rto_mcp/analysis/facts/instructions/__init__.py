"""Instructions that can be checked against a run: what was forbidden, by whom, and whether it still holds."""

from rto_mcp.analysis.facts.instructions.grammar import parse_instructions
from rto_mcp.analysis.facts.instructions.model import Instruction
from rto_mcp.analysis.facts.instructions.standing import Instructions

__all__ = ["Instruction", "Instructions", "parse_instructions"]
