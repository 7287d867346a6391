"""Which mode a problem or a prompt calls for, and the guidance that goes with it."""

from rto_mcp.reasoning.complexity import Level, detect_complexity
from rto_mcp.reasoning.modes import MODES, Mode
from rto_mcp.reasoning.problem import Problem

TAG = "reasoning_guidance"

MODE_OF_LEVEL: dict[Level, Mode] = {"none": "shallow", "cot": "shallow", "tot": "medium", "mcts": "deep"}

ADVICE: dict[Mode, str] = {
    "shallow": "Take one clear route in a few steps, and check the result before you give it.",
    "medium": "Weigh two or three approaches or causes against the constraints, and go on with the best.",
    "deep": "List the constraints, try the best options, test them with real checks, and back up on a failure.",
    "exhaustive": "Cover every plausible approach, seek counterexamples, and accept only what passes a real check.",
}


def choose_mode(problem: Problem) -> Mode:
    """By complexity. Constraints or examples raise it to medium, and both together to deep."""
    given = bool(problem.constraints or problem.success_criteria) + bool(problem.examples)
    order = list(MODES)
    return order[max(order.index(MODE_OF_LEVEL[detect_complexity(problem.description).level]), given)]


def guidance(prompt: str, mode: Mode | None, auto_detect: bool) -> str:
    """Three lines if a mode is set or the prompt is hard, and otherwise nothing."""
    if mode is None and auto_detect and (level := detect_complexity(prompt).level) in ("tot", "mcts"):
        mode = MODE_OF_LEVEL[level]
    return block(mode) if mode else ""


def block(mode: Mode) -> str:
    offer = f'If it helps, the `think` tool with mode "{mode}" keeps track of the candidates.'
    return f"<{TAG}>\nThinking mode {mode}. {ADVICE[mode]} {offer}\n</{TAG}>"
