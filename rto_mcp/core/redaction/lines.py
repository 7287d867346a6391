"""Lines as tools print them: behind a line number, the prefix of `grep`, or the mark of a diff."""

from collections.abc import Iterator
from typing import NamedTuple

from rto_mcp.core.redaction.extent import compiled

_NUMBER = r"[ ]{0,8}+\d{1,6}+(?:[\t→]|[ ]{1,4}│)"
_GREP = r"(?:[\w./@-]{1,120}?[:-])??\d{1,6}+[:-]|[\w./@-]{0,120}\.[a-z]{1,5}[:-](?=[ ]{2})"
MARGIN = rf"(?:{_NUMBER}|{_GREP})"
BREAK = rf"""(?>\r?\n(?:{_NUMBER}|(?:{_GREP})(?=[\s"'<+-]))?(?:[+-](?=[\s"'<]))?|\\n)[ \t]{{0,60}}+"""
"""From the end of a line to the first word of the next. What could be the start of a value is no margin."""

_LONGEST = 2000


class Line(NamedTuple):
    start: int
    text: str

    @property
    def depth(self) -> int:
        """Its indentation, of which the mark of a diff or of a list's item is a part."""
        indent = compiled(r"[+-]?[ \t]*(?:- )?").match(self.text)
        return indent.end() if indent else 0


def lines_from(text: str, at: int) -> Iterator[Line]:
    """The line with this place in it and those below, without their margins if the first has one."""
    before = text[max(0, at - 300) : at]
    start = at - len(before.rpartition("\n")[2])
    start += 2 * text.startswith("→ ", start)  # how a report leads in the first line of an output
    margin = f"{MARGIN}?+" if compiled(MARGIN).match(text, start) else ""
    pattern = compiled(rf"{margin}([^\r\n]{{0,{_LONGEST}}}+)(?:\r?\n|\Z)")
    while start < len(text) and (line := pattern.match(text, start)):
        yield Line(line.start(1), line[1])
        start = line.end()
