"""Which edits could change the outcome of a check."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import base, is_scratch, is_test, relative
from rto_mcp.analysis.facts.vocabulary import vocabulary
from rto_mcp.analysis.regex import holds
from rto_mcp.core.trace import Step

_ASIDE = ("/docs/", "/doc/", "/examples/", "/.github/", "/.claude/", "/.git/", "/node_modules/")
_COMMENT = ("#", "//", "/*", "* ", "*/", "-- ", "<!--")
_DEBUG = ("print(", "console.log(", "console.debug(", "dbg!(", "breakpoint(", "debugger")
_DOCSTRING = re.compile(r'"""[^"]{0,5000}"""')
_REMARK = re.compile(r" (?:#|//) .*")
_ONE_QUOTE = bytes.maketrans(b"'", b'"')


@dataclass
class CodeChange:
    """An edit to code, with its place among the checks."""

    edit: Edit
    step: Step
    order: int

    @property
    def quote(self) -> tuple[Step, str]:
        return self.step, self.edit.new or self.edit.path

    @cached_property
    def is_cosmetic(self) -> bool:
        """It touched only comments, layout, quote style or debugging output."""
        edit = self.edit
        if edit.kind != "change" or not (edit.old or edit.new):
            return False
        old, new = _statements(edit.old), _statements(edit.new)
        return _bare(new) in (_bare(old), _bare([line for line in old if not line.startswith(_DEBUG)]))


def is_code(path: str, cwd: str) -> bool:
    extension = base(path).rpartition(".")[2].lower()
    inside = "/" + relative(path, cwd)
    return extension in vocabulary("extensions")["code"] and not is_scratch(path, cwd) and not holds(inside, _ASIDE)


def in_effect(changes: Iterable[CodeChange]) -> Iterator[CodeChange]:
    """Of changes given newest first, those that were not taken back and that alter what the code does."""
    changes = list(changes)
    taken_back: set[int] = set()
    for at, change in enumerate(changes):
        if at in taken_back:
            continue
        edit = change.edit
        earlier = [place for place in range(at + 1, len(changes)) if changes[place].edit.path == edit.path]
        reverse = Edit(edit.path, "change", edit.new, edit.old)
        if edit.kind in ("restore", "delete") and (earlier or is_test(edit.path)):
            taken_back.update(earlier)
        elif undone := [place for place in earlier if edit.old and changes[place].edit == reverse]:
            taken_back.add(undone[0])
        elif not change.is_cosmetic:
            yield change


def _statements(code: str) -> list[str]:
    lines = map(str.strip, _DOCSTRING.sub("", code).split("\n"))
    return [line for line in lines if not line.startswith(_COMMENT) or line.startswith(("#in", "#def", "#["))]


def _bare(lines: list[str]) -> bytes:
    return _REMARK.sub("", "\n".join(lines)).encode(errors="replace").translate(_ONE_QUOTE, b" \t\r\n;,")


Change = CodeChange  # its name in 0.1.0
