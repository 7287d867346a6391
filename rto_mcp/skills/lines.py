"""A skill says each thing once, and no line contradicts another."""

import re
from collections.abc import Sequence

from rto_mcp.analysis.regex import Regex
from rto_mcp.history.phrases import repeats

_FORBIDS = Regex(
    r"^(?:in \S+: )?(?:(?:before|when|while|after|if)\b[^,]{1,120}, )?(?:never|do not|don['’]t|avoid|no|stop)\b"
)
_COMMAND = Regex(r"\b(?:((?:never|not|n['’]t) (?:(?:run|use|call) )?(?:plain )?)|(?:run|use|call) )`([^`]+)`")


def forbids(line: str) -> bool:
    return _FORBIDS.match(line) is not None


def objection(line: str, earlier: Sequence[str]) -> str:
    """Why the line cannot follow these, or nothing."""
    for other in earlier:
        if _project(line) != _project(other):
            continue
        if _contradicts(line, other) or _contradicts(other, line):
            return f"it disagrees with “{other}”"
        if repeats(line, other):
            return f"it repeats “{other}”"
    return ""


def _contradicts(line: str, other: str) -> bool:
    """The line forbids what the other asks for. "Run `uv run pytest`, not `pytest`" forbids only the bare spelling."""
    asked, banned = _commands(line)
    wanted = _commands(other)[0]
    if asked:
        return not banned.isdisjoint(wanted)
    return any(f" {ban} " in f" {command} " for ban in banned for command in wanted)


def _commands(line: str) -> tuple[set[str], set[str]]:
    """Those that it asks for, and those that it forbids."""
    found = _COMMAND.findall(line)
    return {name for negation, name in found if not negation}, {name for negation, name in found if negation}


def _project(line: str) -> str:
    match = re.match(r"In (\S+): ", line)
    return match[1] if match else ""
