"""Rate how hard a problem is, and search for its answer. Names load on first use, which keeps the hooks quick."""

import importlib
from typing import Any

from rto_mcp.core.moved import keep_paths

keep_paths(__name__, {"facade": "api.think.facade"})  # it connects to a model, which is the work of `api`

_MODULES = {
    "api.think.facade": "ReasoningFacade get_reasoning_facade reset_reasoning_facade",
    "api.think.reasoners": (
        "ChainOfThoughtReasoner CoTResult CoTStep TreeOfThoughtReasoner "
        "get_active_thinking_mode handle_think set_active_thinking_mode"
    ),
    "core.spending": "Caps",
    "reasoning.complexity": "Complexity detect_complexity",
    "reasoning.middleware": "ReasoningMiddleware create_reasoning_middleware",
    "reasoning.options": "ReasoningOptions",
    "reasoning.problem": "Example Problem",
    "reasoning.result": "ReasoningResult",
    "reasoning.tree": "Check",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"rto_mcp.{_HOMES[name]}"), name)
