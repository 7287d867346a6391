"""Rate how hard a problem is, and search for its answer. Names load on first use, which keeps the hooks quick."""

import importlib
from typing import Any

from rto_mcp.core.moved import keep_paths

keep_paths(__name__, {"facade": "api.think.facade"})  # it connects to a model, which is the work of `api`

_MODULES = {
    "Caps": "model_driver",
    "Check": "tree",
    "Complexity": "complexity",
    "Example": "problem",
    "Problem": "problem",
    "ReasoningFacade": "facade",
    "ReasoningMiddleware": "middleware",
    "ReasoningResult": "result",
    "create_reasoning_middleware": "middleware",
    "detect_complexity": "complexity",
    "get_reasoning_facade": "facade",
    "reset_reasoning_facade": "facade",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
