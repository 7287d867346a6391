"""Which edits could change the outcome of a check."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import base, is_scratch
from rto_mcp.core.trace import Step

_CODE = frozenset(
    "py pyx pyi js jsx mjs cjs ts tsx mts vue svelte go rs rb php java kt kts scala groovy cs fs vb c h cc cpp cxx hpp"
    " m mm swift dart ex exs erl hs ml clj lua pl pm r jl zig nim sol sql sh bash bats".split()
)
_ASIDE = ("/docs/", "/doc/", "/examples/", "/.github/", "/.claude/", "/.git/", "/node_modules/")
_COMMENT = ("#", "//", "/*", "* ", "*/", "-- ", "<!--")
_DEBUG = ("print(", "console.log(", "console.debug(", "dbg!(", "breakpoint(", "debugger")
_DOCSTRING = re.compile(r'"""[^"]{0,5000}"""')
_REMARK = re.compile(r"\s(?:#|//) .*")
_LAYOUT = str.maketrans("'", '"', " \t\r;,")


@dataclass(slots=True)
class Change:
    """An edit to code, with its place among the checks."""

    edit: Edit
    step: Step
    order: int

    @property
    def is_cosmetic(self) -> bool:
        """It touched only comments, layout, quote style or debugging output."""
        edit = self.edit
        if edit.kind != "change" or not (edit.old or edit.new):
            return False
        old, new = _statements(edit.old), _statements(edit.new)
        return "".join(old) == "".join(new) or [line for line in old if not line.startswith(_DEBUG)] == new


def is_code(path: str, cwd: str) -> bool:
    extension = base(path).rpartition(".")[2].lower()
    inside = "/" + path.removeprefix(cwd)
    return extension in _CODE and not is_scratch(path, cwd) and not any(folder in inside for folder in _ASIDE)


def net_changes(changes: Iterable[Change]) -> list[Change]:
    """Those that still stand and alter what the code does."""
    standing: list[Change] = []
    for change in changes:
        edit = change.edit
        same_file = [each for each in standing if each.edit.path == edit.path]
        undone = [each for each in same_file if edit.old and (each.edit.old, each.edit.new) == (edit.new, edit.old)]
        if same_file and edit.kind in ("restore", "delete"):
            standing = [each for each in standing if each.edit.path != edit.path]
        elif undone:
            standing.remove(undone[-1])
        elif not change.is_cosmetic:
            standing.append(change)
    return standing


def _statements(code: str) -> list[str]:
    lines = (line.strip() for line in _DOCSTRING.sub("", code).split("\n"))
    kept = (
        line for line in lines if line and (not line.startswith(_COMMENT) or line.startswith(("#in", "#def", "#[")))
    )
    return [_REMARK.sub("", line).translate(_LAYOUT) for line in kept]
