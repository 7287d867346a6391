"""How a problem is to be solved, as one value."""

from typing import Literal, Self

from pydantic import ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Positional
from rto_mcp.core.store import first_problem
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

    @classmethod
    def of(cls, given: object) -> Self:
        """From options, a dict of them, the name of a mode, or None."""
        try:
            return cls.model_validate({"mode": given} if isinstance(given, str) else given or {})
        except ValidationError as error:
            raise InputError(first_problem(error)) from error

    @property
    def method(self) -> Method | None:
        return "tot" if self.search_algorithm == "bfs" else self.search_algorithm
