"""The rules, as a user reads about them."""

from difflib import get_close_matches

from rto_mcp.analysis.rule import Rule
from rto_mcp.analysis.rules import all_rules
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import PatternType
from rto_mcp.core.settings import ProjectConfig
from rto_mcp.core.text import shorten
from rto_mcp.guard.modes import Mode, unknown_mode


def find_rules(name: str = "") -> list[Rule]:
    """The rule of that name, the rules of that pattern type or, with no name, all of them."""
    rules = sorted(all_rules(), key=lambda rule: rule.type)
    if found := [
        rule for rule in rules if name.lower().replace("_", "-") in ("", rule.name, rule.type.replace("_", "-"))
    ]:
        return found
    near = get_close_matches(name, [rule.name for rule in rules], n=1)
    raise InputError(f"no rule is named {name!r}; {f'did you mean {near[0]}?' if near else '`rto rules` lists them'}")


def config_warnings(config: ProjectConfig) -> list[str]:
    """What a project's settings hold that has no effect: unknown keys, modes and muted names, and faulty checks."""
    known = [*(rule.name for rule in all_rules()), *PatternType]
    warnings = list(config.warnings)
    for name in (shorten(name, 60) for name in config.muted if name not in known):
        near = get_close_matches(name, known, n=1)
        remedy = f"did you mean {near[0]}?" if near else "`rto rules` lists the names"
        warnings.append(f"{name} is muted, but is no rule; {remedy}")
    if config.mode.strip().lower() not in ("", *Mode):
        warnings.append(unknown_mode(config.mode))
    return warnings
