"""How a problem is to be solved, as one value."""

from typing import Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from rto_mcp.core.model import Positional
from rto_mcp.reasoning.modes import Method


class ReasoningOptions(Positional):
    """Each field is also read in camel case, such as `autoEscalate`."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, validate_by_name=True)

    mode: str | None = None
    search_algorithm: Literal["bfs", "tot", "mcts"] | None = None
    """`bfs` and `tot` both name the beam."""
    auto_escalate: bool = False
    token_budget: int | None = None
    """Replaces the mode's cap on tokens."""

    @property
    def method(self) -> Method | None:
        return "tot" if self.search_algorithm == "bfs" else self.search_algorithm
