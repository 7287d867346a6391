"""A shell script as the list of simple commands that it would run. Nothing is executed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from threading import get_ident
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_SCRIPT = 50_000
"""Only the start of a longer script is parsed."""
MAX_PIPES = 500
"""The parser takes quadratic time over a pipeline, so a script is also cut after this many."""
MAX_TANGLED = 2_000
"""The part that is parsed of a script over which the parser would take quadratic time for another reason."""
MAX_DEPTH = 150

SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_WRAPPERS = frozenset({"sudo", "env", "time", "timeout", "nice", "nohup", "exec", "stdbuf", "xargs", "command", "rtk"})
_WRAPPER_OPTIONS_WITH_VALUE = frozenset({"-u", "-n", "-k", "-s", "-I", "-P"})
_OPERATORS = frozenset({"&&", "||", "|", "|&", ";", "&"})
_SYNTAX = re.compile(r"""[|&;<>()$`\\"'\n#{}=]""")
_ESCAPED = re.compile(r'\\([\\"$`])')
_ASCII = bytes(range(128)).ljust(256, b"x")
"""The parser sees every other byte as a letter. Some characters beyond ASCII make it crash the process."""


@dataclass(slots=True)
class Command:
    """One simple command. Parses are cached and shared, so do not change it."""

    words: list[str]
    """The program and its arguments, unquoted, without wrappers such as `sudo` and `timeout 60`."""
    text: str
    """As it stands in the script, without its redirections."""
    env: list[str] = field(default_factory=list)
    """Its `NAME=value` prefixes."""
    then: str = ""
    """What joins it to the next command: `&&`, `||`, `|`, `;` (a new line too), `&`, or nothing if it is the last."""
    writes: list[tuple[str, str]] = field(default_factory=list)
    """Its redirections of output, such as `(">>", "log.txt")`."""
    stdin: str = ""
    """Its here-document."""
    nested: bool = False
    """Whether it stands inside `$(...)`, so that its output is not shown."""
    name: str = ""
    """The program, without its folder or a Windows ending such as `.exe`."""

    @property
    def args(self) -> list[str]:
        return self.words[1:]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @property
    def git(self) -> list[str]:
        """For a git command, its words from the subcommand on. Otherwise empty."""
        if self.name != "git":
            return []
        at = 1
        while at < len(self.words) and self.words[at].startswith("-"):
            at += 2 if self.words[at] in ("-C", "-c", "--git-dir", "--work-tree") else 1
        return self.words[at:]


def parse(script: str) -> tuple[Command, ...]:
    """The commands of a script in order, those of `bash -c "..."` included."""
    script = script[:MAX_SCRIPT]
    if len(script) > MAX_PIPES:
        script = "|".join(script.split("|", MAX_PIPES)[:MAX_PIPES])
    return _parse(script)


@lru_cache(maxsize=256)
def _parse(script: str) -> tuple[Command, ...]:
    if not _SYNTAX.search(script):
        return (_command(script.split(), script.strip(), []),) if script.strip() else ()
    walk = _Walk()
    walk.script(script, 0)
    if walk.commands and walk.commands[-1].then == ";":
        walk.commands[-1].then = ""
    return tuple(walk.commands)


@lru_cache(maxsize=32)
def _parser(thread: int) -> Parser:
    """One for each thread, since others run while it parses."""
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _is_tangled(source: bytes) -> bool:
    """Whether the parser would go over the same text again and again, as it does after some syntax errors."""
    reads, most = count(), 500 + len(source) // 8
    _parser(get_ident()).parse(lambda at, _: source[at : at + 256] if next(reads) < most else b"")
    return next(reads) > most


class _Walk:
    def __init__(self) -> None:
        self.commands: list[Command] = []
        self._nested = False
        self._source = b""

    def script(self, script: str, depth: int) -> None:
        outer, self._source = self._source, script.encode(errors="replace")
        shape = self._source.translate(_ASCII)
        if len(shape) > MAX_TANGLED and _is_tangled(shape):
            shape = shape[:MAX_TANGLED]
        self._visit(_parser(get_ident()).parse(shape).root_node, depth)
        self._source = outer

    def _visit(self, node: Node, depth: int) -> None:
        kind = node.type
        if kind in _OPERATORS:
            if self.commands:
                self.commands[-1].then = "|" if kind == "|&" else kind
        elif depth > MAX_DEPTH:
            return
        elif kind == "command":
            self._simple(node, depth)
        elif kind == "file_redirect":
            self._redirect(node)
        elif kind == "heredoc_redirect":
            self._heredoc(node, depth)
        elif kind in ("command_substitution", "process_substitution"):
            outer, self._nested = self._nested, True
            for child in node.named_children:
                self._visit(child, depth + 1)
            self._nested = outer
        elif kind == "declaration_command":
            words = self._text(node).split()
            self._add(Command(words, self._text(node), env=[word for word in words if "=" in word], name=words[0]))
        elif kind != "test_command":
            for child in node.children:
                self._visit(child, depth + 1)

    def _simple(self, node: Node, depth: int) -> None:
        words, env = [], []
        for child in node.children:
            text = self._text(child)
            if "$(" in text:
                self._visit(child, depth + 1)
            if child.type == "variable_assignment":
                env.append(text)
            elif not child.type.endswith("_redirect"):
                words.append(self._unquoted(child, text) if '"' in text or "'" in text else text)
        command = _command(words or [""], self._text(node), env)
        inner = command.words[-2:]
        if command.name in SHELLS and len(command.words) > 2 and inner[0] in ("-c", "-lc", "-ec", "-ic"):
            self.script(inner[1], depth + 30)
        else:
            self._add(command)

    def _add(self, command: Command) -> None:
        if self.commands and not self.commands[-1].then:
            self.commands[-1].then = ";"
        command.nested = self._nested
        self.commands.append(command)

    def _redirect(self, node: Node) -> None:
        parts = [child for child in node.children if child.type != "file_descriptor"]
        if self.commands and len(parts) > 1 and parts[0].type in (">", ">>", "&>", "&>>", ">|"):
            self.commands[-1].writes.append((parts[0].type, self._unquoted(parts[1], self._text(parts[1]))))

    def _heredoc(self, node: Node, depth: int) -> None:
        reader = self.commands[-1] if self.commands else None
        for child in node.children:
            if child.type != "heredoc_body":
                self._visit(child, depth + 1)
            elif reader:
                reader.stdin = self._text(child)

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")

    def _unquoted(self, node: Node, text: str) -> str:
        if node.type in ("concatenation", "command_name"):
            return "".join(self._unquoted(child, self._text(child)) for child in node.children)
        if node.type == "raw_string":
            return text[1:-1]
        if node.type == "string":
            return _ESCAPED.sub(r"\1", text[1:-1]) if "\\" in text else text[1:-1]
        return text


def _command(words: list[str], text: str, env: list[str]) -> Command:
    """`rtk test` is left whole, since it runs tests and not the shell's `test`."""
    at = 0
    while words[at] in _WRAPPERS and words[at + 1 : at + 2] != ["-v"] and words[at : at + 2] != ["rtk", "test"]:
        after = at + 1
        while after < len(words) and (words[after][:1] in "-0123456789" or "=" in words[after]):
            if "=" in words[after]:
                env.append(words[after])
            after += 2 if words[after] in _WRAPPER_OPTIONS_WITH_VALUE else 1
        if after >= len(words):
            break
        at = after
    name = words[at].replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")
    return Command(words[at:], text, env, name=name)
