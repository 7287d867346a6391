"""Shell commands, reduced to the words that stay the same from one session to the next."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from rto_mcp.analysis.facts import Command

LOOKUPS = frozenset(
    [
        "awk",
        "cat",
        "cut",
        "diff",
        "du",
        "file",
        "find",
        "grep",
        "head",
        "jq",
        "less",
        "ls",
        "nl",
        "od",
        "printenv",
        "ps",
        "pwd",
        "rg",
        "sed",
        "sort",
        "stat",
        "tail",
        "tee",
        "tr",
        "tree",
        "type",
        "uniq",
        "wc",
        "which",
        "xxd",
    ]
)
_FILE_TOOLS = frozenset(["chmod", "cp", "curl", "kill", "ln", "mkdir", "mv", "rm", "touch", "wget"])
_GLUE = frozenset(["", ".", "[", "cd", "command", "echo", "exit", "export", "printf", "set", "sleep", "test", "true"])
_RUNNERS = frozenset(["-m", "compose", "dlx", "exec", "pr", "issue", "run", "x"])
"""Words after which the real subcommand is still to come."""
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]{0,29}")
_PURPOSES = {
    "fix": r"fix\b|--write|fmt\b|format\b|prettier|\bblack\b|isort",
    "types": r"type-?check|\btsc\b|mypy|pyright",
    "lint": r"lint|ruff|flake8|clippy|\bvet\b|biome|rubocop",
    "test": r"test|\bspec\b|rspec|jest|mocha|\btox\b|phpunit",
    "build": r"build|compile",
    "install": r"install|\bsync\b",
}
CHECKS = ("test", "lint", "types", "build")


@dataclass(frozen=True)
class Invocation:
    command: Command
    folder: str
    """Where an earlier `cd` of the same script went, if it named a relative path."""

    @cached_property
    def head(self) -> str:
        """The program and its subcommands: `npm run test`, `git push`, `python -m pytest`, `cat`."""
        command = self.command
        if command.git:
            return f"git {command.git[0]}"
        program = command.words[0]
        words = [command.name if program.startswith(("/", "~", "$")) else program]
        if command.name not in LOOKUPS and command.name not in _FILE_TOOLS:
            for word in command.args[:4]:
                if word != "-m" and not _SUBCOMMAND.fullmatch(word):
                    break
                if len(words) > 2 and words[-1] not in _RUNNERS and word not in _RUNNERS:
                    break
                words.append(word)
        return " ".join(words)[:120].removesuffix(" -m")

    @cached_property
    def purpose(self) -> str:
        """A key of `_PURPOSES`, or nothing."""
        if self.looks or self.command.git or self.command.name in _FILE_TOOLS:
            return ""
        script = [word.rpartition("/")[2] for word in self.command.args[:2] if word.endswith((".py", ".sh"))]
        words = " ".join([self.head, *script[:1], *self.flags.intersection(("--fix", "--write"))])
        checking = "check" in self.head or "--check" in self.flags
        found = (name for name, pattern in _PURPOSES.items() if re.search(pattern, words))
        return next(("lint" if name == "fix" and checking and "--" not in words else name for name in found), "")

    @property
    def flags(self) -> set[str]:
        return {word.partition("=")[0] for word in self.command.args if word.startswith("-")}

    @property
    def looks(self) -> bool:
        """Whether it only shows something."""
        return self.command.name in LOOKUPS or bool(self.flags & {"--help", "--version"})

    @property
    def chance(self) -> str:
        return f"run:{self.head}"


def invocations(commands: Iterable[Command]) -> Iterator[Invocation]:
    """The commands that a script is there to run: no `cd`, no `echo`, nothing that is only fed by a pipe."""
    folder, piped = "", False
    for command in commands:
        if command.nested:
            continue
        if command.name == "cd" and command.args:
            folder = "" if command.args[0].startswith(("/", "~", "$", "..")) else command.args[0]
        if not piped and command.name not in _GLUE:
            yield Invocation(command, folder)
        piped = command.then == "|"


def same_aim(failed: Invocation, later: Invocation) -> bool:
    """Whether `later` is another way to do what `failed` was meant to."""
    if failed.purpose or later.purpose or later.looks != failed.looks:
        return failed.purpose == later.purpose != ""
    first, second = failed.command.words, later.command.words
    if failed.head == later.head or second[0].startswith(first[0] + "3"):
        return True
    contained = set(first) <= set(second) or (len(second) > 1 and second == first[1:])
    return contained or (len(first) > 1 and first[1:] == second[1:])
