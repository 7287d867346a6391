"""The rules, as a user reads about them."""

from difflib import get_close_matches

from rto_mcp.analysis.rule import Rule
from rto_mcp.analysis.rules import all_rules
from rto_mcp.core.errors import InputError


def find_rules(name: str = "") -> list[Rule]:
    """The rule of that name, the rules of that pattern type or, with no name, all of them."""
    rules = sorted(all_rules(), key=lambda rule: rule.type)
    if found := [
        rule for rule in rules if name.lower().replace("_", "-") in ("", rule.name, rule.type.replace("_", "-"))
    ]:
        return found
    near = get_close_matches(name, [rule.name for rule in rules], n=1)
    raise InputError(f"no rule is named {name!r}; {f'did you mean {near[0]}?' if near else '`rto rules` lists them'}")
