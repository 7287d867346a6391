"""Shell commands, reduced to the words that stay the same from one session to the next."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from rto_mcp.analysis.facts import Command
from rto_mcp.analysis.facts.checks.purpose import kinds_named, purpose_of
from rto_mcp.analysis.facts.vocabulary import looks, vocabulary

_FILE_TOOLS = frozenset(["chmod", "cp", "curl", "kill", "ln", "mkdir", "mv", "rm", "touch", "wget"])
_SETTERS = frozenset([".", "export", "source"])
_GLUE = _SETTERS | {"", "[", "cd", "command", "echo", "exit", "printf", "set", "sleep", "test", "true"}
_RUNNERS = frozenset(["-m", "compose", "dlx", "exec", "pr", "issue", "run", "x"])
"""Words after which the real subcommand is still to come."""
_INSTALLS = ("add", "install")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]{0,29}")
_PLAIN = re.compile(r"[\w.=-]{1,40}")
PORTABLE = re.compile(r"(?!/)[\w.,:=+@/-]{1,60}")
"""A word that needs no quotes, and means the same in another checkout."""
_SCRIPT = re.compile(r"[\w./-]{1,80}\.(?:py|sh|[cm]?[jt]s|rb|php)")
_INTERPRETERS = ("python", "node", "ruby", "php", "bash", "sh", "tsx")
_FIXER = re.compile(r"\b(?:fix|(?:go)?fmt|format|black|isort)\b|--write")
CHECKS = ("test", "lint", "types", "build")


@dataclass(frozen=True)
class Invocation:
    command: Command
    preamble: tuple[str, ...]
    """What its script did to the shell before it: `source .env`, or a `cd` to below the working folder."""

    @cached_property
    def head(self) -> str:
        """The program and what it is told to do: `npm run test`, `git push`, `mvn -pl core test`, `cat`."""
        head, purpose = self._subcommands, purpose_of(self.command)
        if purpose.scope == "script" or self.command.git or kinds_named(head):
            return head
        words = list(takewhile(PORTABLE.fullmatch, self.command.args[:8]))
        named = (at for at, word in enumerate(words) if set(kinds_named(word.rpartition("/")[2])) & set(purpose.kinds))
        last = next(named, None)
        return head if last is None else " ".join([head.partition(" ")[0], *words[: last + 1]])

    @property
    def _subcommands(self) -> str:
        command = self.command
        if command.git:
            return f"git {command.git[0]}"
        program = command.words[0]
        words = [command.name if program.startswith(("/", "~", "$")) else program]
        if command.name.startswith(_INTERPRETERS) and command.args and _SCRIPT.fullmatch(script := command.args[0]):
            words.append(script.rpartition("/")[2] if script.startswith("/") else script)
        elif command.name not in vocabulary("programs")["looking"] and command.name not in _FILE_TOOLS:
            for word in command.args[:4]:
                if words[-1] in _INSTALLS or (word != "-m" and not _SUBCOMMAND.fullmatch(word)):
                    break
                if len(words) > 2 and words[-1] not in _RUNNERS and word not in _RUNNERS:
                    break
                words.append(word)
        return " ".join(words)[:120].removesuffix(" -m")

    @property
    def act(self) -> str:
        """The head, with the few further words without which it would do something else: `pip install six`."""
        rest = self.command.words[len(self.head.split()) :]
        if self.installs and len(rest) < 4 and all(map(_PLAIN.fullmatch, rest)):
            return " ".join([self.head, *(word for word in rest if word not in ("-q", "--quiet"))])
        return " ".join([self.head, *sorted(self.flags & {"--fix", "--write"})])

    deed = act  # its name in 0.1.0

    @property
    def in_full(self) -> str:
        """A check as it could be run again from the project's folder, or nothing if this was only a part of one."""
        words = self.command.words
        is_whole = purpose_of(self.command).scope != "narrow" and not self.preamble
        return " ".join(words) if is_whole and len(words) < 7 and all(map(PORTABLE.fullmatch, words)) else ""

    @cached_property
    def purpose(self) -> str:
        """One of `CHECKS`; `fix` for a formatter or a linter that mends; or nothing."""
        if self.looks or self.handles_files:
            return ""
        if _FIXER.search(" ".join([self.head.replace("fix.", ""), *self.flags])) and not self._only_checks:
            return "fix"
        purpose = purpose_of(self.command)
        kinds = ("test",) if purpose.kinds == ("all",) else purpose.kinds
        return next((kind for kind in kinds if kind in CHECKS and purpose.scope != "script"), "")

    @property
    def _only_checks(self) -> bool:
        return "--check" in self.flags or self.head.endswith((":check", "-check"))

    @property
    def is_improvised(self) -> bool:
        """Whether it runs code that was written on the spot, whose fate says nothing about the project."""
        inline = self.command.name.startswith(_INTERPRETERS) and " " not in self.head
        return inline or purpose_of(self.command).scope == "script"

    @property
    def handles_files(self) -> bool:
        return bool(self.command.git) or self.command.name in _FILE_TOOLS

    @property
    def installs(self) -> bool:
        return self.head.endswith(_INSTALLS)

    @property
    def flags(self) -> set[str]:
        return {word.partition("=")[0] for word in self.command.args if word.startswith("-")}

    @property
    def looks(self) -> bool:
        """Whether it only shows something."""
        return looks(self.command) and not self.command.git

    @property
    def chance(self) -> str:
        return f"run:{self.head}"


def invocations(commands: Iterable[Command], cwd: str) -> Iterator[Invocation]:
    """The commands that a script is there to run: no `cd`, no `echo`, nothing that is only fed by a pipe."""
    preamble: list[str] = []
    piped = False
    for command in commands:
        if command.nested:
            continue
        if command.name == "cd" and command.args:
            target = command.args[0].removeprefix(f"{cwd}/" if cwd else "").rstrip("/")
            preamble = [each for each in preamble if not each.startswith("cd ")]
            preamble += [f"cd {target}"] if target and target[0] not in "/~$." else []
        elif command.name in _SETTERS and command.args:
            preamble.append(command.text.replace(f"{cwd}/", "") if cwd else command.text)
        if not piped and command.name not in _GLUE and not command.words[0].startswith(("$(", "`")):
            yield Invocation(command, tuple(preamble[-3:]))
        piped = command.then == "|"
