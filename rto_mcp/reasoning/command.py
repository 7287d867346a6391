"""The one parser of `/think`, for the plugin, the MCP prompt and `rto think`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rto_mcp.reasoning.modes import MODES, Mode

# After a mode's name, these words make it part of an ordinary phrase: "deep learning", "shallow copy".
PHRASES: dict[Mode, tuple[str, ...]] = {
    "shallow": ("copy", "copies", "copying", "clone", "clones", "cloning", "merge", "rendering", "water", "vs", "or"),
    "medium": ("sized", "size", "term", "risk", "priority", "rare", "article", "post", "vs", "or"),
    "deep": (
        *("learning", "neural", "copy", "copies", "copying", "clone", "cloning", "merge", "merging", "link", "links"),
        *("linking", "dive", "equality", "nesting", "recursion", "reinforcement", "sleep", "sea", "space", "vs", "or"),
    ),
    "exhaustive": ("search", "testing", "matching", "enumeration", "checks", "vs", "or"),
}


class ThinkCommand(NamedTuple):
    action: Literal["help", "status", "off", "set", "solve"]
    mode: Mode | None = None
    problem: str = ""


def parse_command(text: str) -> ThinkCommand:
    """`off`, `status` and `help` are commands only when they stand alone."""
    text = text.strip()
    word, *rest = text.split(maxsplit=1) or ["help"]
    word, problem = word.lower(), "".join(rest)
    mode = next((mode for mode in MODES if mode == word.removesuffix(":")), None)
    if not problem:
        alone: dict[str, ThinkCommand] = {
            "help": ThinkCommand("help"),
            "status": ThinkCommand("status"),
            "off": ThinkCommand("off"),
        }
        return ThinkCommand("set", mode) if mode else alone.get(word, ThinkCommand("solve", problem=text))
    following = problem.split(maxsplit=1)[0].rstrip(".,:?")
    if mode and (word != mode or following not in PHRASES[mode]):
        return ThinkCommand("solve", mode, problem)
    return ThinkCommand("solve", problem=text)


def parse_words(words: Sequence[str]) -> ThinkCommand:
    """A shell's arguments. A mode's name followed by one quoted problem is that mode, whatever the problem says."""
    if len(words) == 2 and words[0].lower() in MODES and " " in words[1].strip():
        return parse_command(f"{words[0]}: {words[1]}")
    return parse_command(" ".join(words))


Command = ThinkCommand  # its name in 0.1.0
