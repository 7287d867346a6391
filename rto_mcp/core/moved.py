"""Released modules keep their import paths when they move."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


def keep_paths(package: str, moves: dict[str, str]) -> None:
    """`moves` gives, for each old path under `package`, the new one under `rto_mcp`."""
    _MOVES.update({f"{package}.{old}": f"rto_mcp.{new}" for old, new in moves.items()})


class _Forwarder:
    """Answers an import of an old path with the module itself, which is loaded only then."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_MOVES[module.__name__])


_MOVES: dict[str, str] = {}
sys.meta_path.insert(0, _Forwarder())
