"""The four modes, and what each may spend."""

from typing import Literal

from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data

Mode = Literal["shallow", "medium", "deep", "exhaustive"]
Method = Literal["cot", "tot", "mcts"]

METHOD_NAMES: dict[Method, str] = {
    "cot": "one chain of steps",
    "tot": "Tree-of-Thought beam search",
    "mcts": "Monte Carlo tree search",
}


class ModeLimits(Data):
    method: Method
    depth: int
    children: int
    """Candidates asked for at one node."""
    width: int
    """Nodes expanded in one round, concurrently."""
    refinements: int
    min_rounds: int
    """Rounds before a rating alone, with no check, may end the search."""
    rounds: int
    """Round trips, when the caller drives."""
    patience: int = 0
    """Of those, how many may go to beating a fair answer that has been challenged. A model has the three caps below."""
    calls: int
    tokens: int
    seconds: float


MODES: dict[Mode, ModeLimits] = {
    "shallow": ModeLimits(
        method="cot", depth=3, children=1, width=1, refinements=0, min_rounds=1,
        rounds=1, patience=0, calls=6, tokens=40_000, seconds=180,
    ),
    "medium": ModeLimits(
        method="tot", depth=6, children=3, width=2, refinements=0, min_rounds=1,
        rounds=3, patience=1, calls=60, tokens=50_000, seconds=420,
    ),
    "deep": ModeLimits(
        method="mcts", depth=10, children=4, width=2, refinements=4, min_rounds=3,
        rounds=8, patience=2, calls=150, tokens=150_000, seconds=900,
    ),
    "exhaustive": ModeLimits(
        method="mcts", depth=15, children=5, width=3, refinements=8, min_rounds=5,
        rounds=14, patience=4, calls=300, tokens=400_000, seconds=1800,
    ),
}  # fmt: skip


def mode_named(name: str) -> Mode:
    for mode in MODES:
        if mode == name.strip().lower():
            return mode
    raise InputError(f"{name[:40]!r} is not a mode; use {', '.join(MODES)}")


def deeper(mode: Mode) -> Mode | None:
    """The next mode up, if there is one."""
    order = list(MODES)
    return order[order.index(mode) + 1] if mode != order[-1] else None


Limits = ModeLimits  # its name in 0.1.0
