"""How hard a request is, judged from its words in nine languages. No model is called.

`none` is a look-up or a mechanical edit. `cot` has one clear route of a few steps. `tot` has several designs or causes
to weigh. `mcts` is a large search under interacting constraints, where errors are costly.
"""

from typing import Literal

from rto_mcp.core.model import Data
from rto_mcp.reasoning.complexity.request import request_of
from rto_mcp.reasoning.complexity.signals import measure

Level = Literal["none", "cot", "tot", "mcts"]

LEVELS: dict[Level, float] = {"none": 0, "cot": 3, "tot": 6, "mcts": 10}
"""The score at which each level starts."""

BASE = 1.8

# Each kind of sign, with its name in a result and its points, which benchmarks/routing.py --fit gives to within 0.2.
SIGNALS = {
    "action": ("action_verbs", 0.8),
    "constraint": ("constraint_language", 1.8),
    "exploration": ("exploration_language", 0.5),
    "steps": ("multi_step_indicators", 0.2),
    "length": ("length_bonus", 1.2),
    "open": ("open_ended", 2.5),
    "qualifier": ("qualifiers", 1.1),
    "diagnosis": ("unknown_cause", 0.5),
    "search": ("proof_or_optimum", 2.7),
    "domain": ("hard_domain", 2.1),
    "stakes": ("high_stakes", 1.1),
    "scale": ("large_scale", 1.1),
    "large": ("whole_system", 0.5),
    "effort": ("asks_for_care", 2.0),
    "routine": ("routine_work", 1.3),
    "numbers": ("quantities", 1.4),
    "parts": ("many_parts", 0.5),
    "product": ("small_product", -0.4),
    "code": ("names_the_code", -0.5),
    "reply": ("follow_up", -1.4),
    "lookup": ("lookup", -1.4),
    "mechanical": ("mechanical_edit", -1.6),
}


class Complexity(Data):
    level: Level
    score: float
    signals: dict[str, float]
    """The points that each signal adds to the base score."""


def detect_complexity(message: str) -> Complexity:
    strengths = measure(request_of(message))
    signals = {name: round(points * strengths.get(kind, 0), 1) + 0 for kind, (name, points) in SIGNALS.items()}
    score = max(round(BASE + sum(signals.values()), 1), 0)
    level = [level for level, start in LEVELS.items() if score >= start][-1]
    return Complexity(level=level, score=score, signals=signals)
