"""Shell commands, reduced to the words that stay the same from one session to the next."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from rto_mcp.analysis.facts import Command
from rto_mcp.analysis.facts.checks.purpose import purpose_of

LOOKUPS = frozenset(
    """
    awk cat cut diff du file find grep head jq less ls nl od printenv ps pwd rg sed sort stat tail tee tr tree type uniq
    wc which xxd
    """.split()  # noqa: SIM905
)
_FILE_TOOLS = frozenset(["chmod", "cp", "curl", "kill", "ln", "mkdir", "mv", "rm", "touch", "wget"])
_GLUE = frozenset(["", ".", "[", "cd", "command", "echo", "exit", "export", "printf", "set", "sleep", "test", "true"])
_RUNNERS = frozenset(["-m", "compose", "dlx", "exec", "pr", "issue", "run", "x"])
"""Words after which the real subcommand is still to come."""
_INSTALLS = ("add", "install")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]{0,29}")
_PLAIN = re.compile(r"[\w.=-]{1,40}")
_SCRIPT = re.compile(r"[\w./-]{1,80}\.(?:py|sh|[cm]?[jt]s|rb|php)")
_INTERPRETERS = ("python", "node", "ruby", "php", "bash", "sh", "tsx")
_FIXER = re.compile(r"\b(?:fix|(?:go)?fmt|format|black|isort)\b|--write")
CHECKS = ("test", "lint", "types", "build")


@dataclass(frozen=True)
class Invocation:
    command: Command
    folder: str
    """Where an earlier `cd` of the same script went, if that is below the working folder."""

    @cached_property
    def head(self) -> str:
        """The program and its subcommands: `npm run test`, `git push`, `python -m pytest`, `cat`."""
        command = self.command
        if command.git:
            return f"git {command.git[0]}"
        program = command.words[0]
        words = [command.name if program.startswith(("/", "~", "$")) else program]
        if command.name.startswith(_INTERPRETERS) and command.args and _SCRIPT.fullmatch(script := command.args[0]):
            words.append(script.rpartition("/")[2] if script.startswith("/") else script)
        elif command.name not in LOOKUPS and command.name not in _FILE_TOOLS:
            for word in command.args[:4]:
                if words[-1] in _INSTALLS or (word != "-m" and not _SUBCOMMAND.fullmatch(word)):
                    break
                if len(words) > 2 and words[-1] not in _RUNNERS and word not in _RUNNERS:
                    break
                words.append(word)
        return " ".join(words)[:120].removesuffix(" -m")

    @property
    def deed(self) -> str:
        """The head, with the few further words without which it would do something else: `pip install six`."""
        rest = self.command.words[len(self.head.split()) :]
        if self.head.endswith(_INSTALLS) and len(rest) < 4 and all(map(_PLAIN.fullmatch, rest)):
            return " ".join([self.head, *(word for word in rest if word not in ("-q", "--quiet"))])
        return " ".join([self.head, *sorted(self.flags & {"--fix", "--write"})])

    @cached_property
    def purpose(self) -> str:
        """One of `CHECKS`; `fix` for a formatter or a linter that mends; or nothing."""
        if self.looks or self.command.git or self.command.name in _FILE_TOOLS:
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
    def flags(self) -> set[str]:
        return {word.partition("=")[0] for word in self.command.args if word.startswith("-")}

    @property
    def looks(self) -> bool:
        """Whether it only shows something."""
        return self.command.name in LOOKUPS or bool(self.flags & {"--help", "--version"})

    @property
    def chance(self) -> str:
        return f"run:{self.head}"


def invocations(commands: Iterable[Command], cwd: str) -> Iterator[Invocation]:
    """The commands that a script is there to run: no `cd`, no `echo`, nothing that is only fed by a pipe."""
    folder, piped = "", False
    for command in commands:
        if command.nested:
            continue
        if command.name == "cd" and command.args:
            target = command.args[0].removeprefix(f"{cwd}/" if cwd else "").rstrip("/")
            folder = "" if target.startswith(("/", "~", "$", ".")) else target
        if not piped and command.name not in _GLUE:
            yield Invocation(command, folder)
        piped = command.then == "|"


def same_aim(failed: Invocation, later: Invocation) -> bool:
    """Whether `later` is another way to do what `failed` was meant to."""
    if failed.purpose and later.purpose:
        return failed.purpose == later.purpose
    if later.looks != failed.looks or later.head.endswith(_INSTALLS) != failed.head.endswith(_INSTALLS):
        return False
    first, second = failed.command.words, later.command.words
    if failed.head == later.head or second[0] == first[0] + "3":
        return True
    if set(first) <= set(second) or (len(second) > 1 and second == first[1:]):
        return True
    other_program = first[0] != second[0] and not later.command.git and later.command.name not in _FILE_TOOLS
    return other_program and len(first) > 1 and first[-1] == second[-1] and bool(failed.command.operands)
