"""Instructions that can be checked against a run: what was forbidden, by whom, and whether it still holds."""

from rto_mcp.analysis.instructions.breaches import Breach
from rto_mcp.analysis.instructions.dialogue import Dialogue
from rto_mcp.analysis.instructions.grammar import parse_instructions
from rto_mcp.analysis.instructions.in_force import Instructions
from rto_mcp.analysis.instructions.model import Instruction

__all__ = ["Breach", "Dialogue", "Instruction", "Instructions", "parse_instructions"]
