"""What the name of a tool or the words of a command say that it does. The lists are in vocabulary.toml."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, cast

from rto_mcp.analysis.facts.shell import Command

ActionKind = Literal["read", "edit", "search", "run", "fetch", "plan", "delegate", "ask", "wait", "other"]
"""`run` is any shell or code call. `wait` reads a running job's output. `delegate` starts a subagent."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WRITING_OPTIONS = {"sed": ("-i", "-Ei", "-ri", "--in-place"), "find": ("-delete", "-exec"), "yq": ("-i",)}


@cache
def vocabulary(table: str) -> dict[str, frozenset[str]]:
    return {key: frozenset(words.split()) for key, words in _tables()[table].items()}


@lru_cache(maxsize=512)
def name_words(name: str) -> tuple[str, ...]:
    """`mcp__files__readFile` gives `read`, `file`."""
    return tuple(word.lower() for word in _WORD.findall(name.rpartition("__")[2][:200]))


@lru_cache(maxsize=512)
def kind_of(tool: str) -> ActionKind:
    words = name_words(tool)
    for kind, names in _tables()["tool_kinds"].items():
        for name in names:
            sides = (set(side.split()) for side in name.split("+"))
            if name[1:] == " ".join(words) if name[0] == "=" else all(side.intersection(words) for side in sides):
                return cast(ActionKind, kind)
    return "other"


@lru_cache(maxsize=512)
def is_lookup(tool: str) -> bool:
    words = name_words(tool)
    return not vocabulary("tools")["looking"].isdisjoint(words[:2]) or words[-1:] == ("status",)


def looks(command: Command) -> bool:
    """Whether it only shows something. Its redirections are edits, and are not considered."""
    programs = vocabulary("programs")
    if command.name in programs["looking"]:
        writing = _WRITING_OPTIONS.get(command.name)
        return not (writing and any(word.startswith(writing) for word in command.words))
    if command.name == "git":
        return not programs["git_looking"].isdisjoint(command.git[:1]) or command.git[1:] in (["list"], ["-v"])
    if command.name in ("gh", "glab"):
        return not programs["viewing"].isdisjoint(command.words[1:3])
    return command.name in programs["quiet"] or command.words[-1] in ("--help", "--version")


def discards(command: Command) -> bool:
    """Whether it throws uncommitted work away."""
    match command.git:
        case ["reset", *words]:
            return "--hard" in words
        case ["checkout", *words]:
            return "--" in words or "." in words
        case ["restore", *words]:
            return "--staged" not in words or "--worktree" in words
        case ["clean", *words]:
            return not any(re.fullmatch(r"--dry-run|-\w*n\w*", word) for word in words)
        case ["stash", "drop" | "clear", *_]:
            return True
    return False


def publishes(command: Command) -> bool:
    if command.name == "gh":
        return command.args[:2] in (["pr", "create"], ["pr", "merge"], ["issue", "create"], ["release", "create"])
    is_publisher = command.name in vocabulary("programs")["publishing"]
    return is_publisher and command.args[:1] in (["publish"], ["upload"], ["push"]) and "--dry-run" not in command.args


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
