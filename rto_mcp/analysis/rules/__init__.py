"""The rules: one in each file of this package, and any that other packages offer under `rto.rules`."""

import importlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rto_mcp.analysis.rule import Advice, Rule
from rto_mcp.core.errors import InputError

ENTRY_POINT = "rto.rules"


@cache
def all_rules() -> tuple[Rule, ...]:
    """In order of name."""
    return tuple(
        sorted({rule.name: rule for rule in (*built_in_rules(), *_installed())}.values(), key=lambda r: r.name)
    )


def built_in_rules() -> Iterator[Rule]:
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        module = importlib.import_module(f"{__name__}.{file.stem}")
        yield from (value for value in vars(module).values() if isinstance(value, Rule))


def _installed() -> Iterator[Rule]:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT):
        try:
            loaded = entry.load()
        except Exception as error:
            raise InputError(f"cannot load the rule {entry.value}: {error}; mend or uninstall its package") from error
        if not isinstance(loaded, Rule):
            raise InputError(f"{entry.value} is not a rule; define it with @rto_mcp.analysis.rule.rule")
        yield loaded


def advice_of(name: str) -> Advice | None:
    return next((rule.advice for rule in all_rules() if rule.name == name), None)
