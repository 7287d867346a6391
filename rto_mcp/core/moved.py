"""Released modules keep their import paths when they move, and released names stay when they change."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


def keep_paths(package: str, moves: dict[str, str]) -> None:
    """`moves` gives, for each old path under `package`, the new one under `rto_mcp`, or several that hold its names."""
    _MOVES.update({f"{package}.{old}": [f"rto_mcp.{each}" for each in new.split()] for old, new in moves.items()})


def keep_names(module: str, names: str, home: str) -> None:
    """A module that is loaded also answers to these names, from a `home` that is loaded only then."""

    def find(name: str) -> object:
        if name not in names.split():
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"rto_mcp.{home}"), name)

    vars(sys.modules[module])["__getattr__"] = find


class _Forwarder:
    """Answers an import of an old path with the module itself, which is loaded only then."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _MOVES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = [importlib.import_module(home) for home in _MOVES[module.__name__]]
        if len(homes) == 1:
            sys.modules[module.__name__] = homes[0]
        else:
            named = (each for home in reversed(homes) for each in vars(home).items() if not each[0].startswith("_"))
            vars(module).update(each for each in named if not isinstance(each[1], ModuleType))


_MOVES: dict[str, list[str]] = {}
sys.meta_path.insert(0, _Forwarder())
