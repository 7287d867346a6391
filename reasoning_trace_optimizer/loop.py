"""The optimisation loop, under its earlier names."""

from rto_mcp.api.optimize.loop import OptimizationLoop, run_quick_optimization
from rto_mcp.optimize.config import LoopConfig

__all__ = ["LoopConfig", "OptimizationLoop", "run_quick_optimization"]
