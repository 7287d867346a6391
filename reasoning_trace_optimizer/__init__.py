"""The earlier name of `rto_mcp`. Programs that import it run unchanged."""

import importlib
from typing import TYPE_CHECKING

import rto_mcp

if TYPE_CHECKING:
    from rto_mcp import *  # noqa: F403

__version__ = rto_mcp.__version__

_MODULES = ("analyzer", "capture", "cli", "loop", "models", "optimizer", "skill_generator")


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name.startswith("_") and name != "__all__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(rto_mcp, name)


def __dir__() -> list[str]:
    return [*dir(rto_mcp), *_MODULES]
