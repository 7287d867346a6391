"""Secrets that come several at a time: the cookies of a header, and the cells of a table's column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from rto_mcp.core.redaction.extent import REACH, Value, compiled
from rto_mcp.core.redaction.lines import Line, lines_from
from rto_mcp.core.redaction.names import Promise, is_pass, keeps, promise_of
from rto_mcp.core.redaction.values import Stretch, is_like_password

_COOKIES = r"""(?i)cookies?(?:\\{0,3}["'])?\]?(?: ?[:=,] ?| )(?:\\{0,3}["'])?(?=[\w.%-]{1,80}=)"""
_COOKIE = r"""([\w.%-]{1,80})=([^\s;"'\\]{0,4096}+)(?:; ?)?"""
_MOST_COOKIES = 50

_HEADINGS = r"""[\w \t|│┃║,;"-]{0,300}+(?:\) FROM stdin;)?\r?\n"""
_BARS = "[|│┃║]"
_GAP = r"(?<=\S) {2,}+"
_SEPARATORS = (rf"(?<!\S){_BARS}(?!\S)", _BARS, r"\t", ",", ";", _GAP)
_RULE = r"[ +|:]*+[-=─-╿][-=:+| ─-╿]*+"
_TRIES, _MOST_EMPTY = 10, 100
"""How many rows are read for a first secret, and for each next one."""


def cookies(text: str, at: int) -> list[Stretch]:
    """Each value in a `Cookie` or `Set-Cookie` header, but for settings such as `theme=dark` and `Path=/`."""
    found = []
    match = compiled(_COOKIES).match(text, at)
    for _ in range(_MOST_COOKIES):
        if not (match := match and compiled(_COOKIE).match(text, match.end())):
            break
        if keeps(Promise.KEY, "", match[2][:REACH]) and match[1].lower() not in ("domain", "expires", "path"):
            found.append(Stretch(*match.span(2), "cookie"))
    return found


def column(text: str, at: int) -> list[Stretch]:
    """The cells under a heading that names a secret, in CSV or a table, if one of the first looks like a secret."""
    if not compiled(_HEADINGS).match(text, at):
        return []
    rows = lines_from(text, at)
    heading, below = next(rows, None), next(rows, None)
    if not (heading and below and (place := _Column.under(heading, below, at - heading.start))):
        return []
    name = place.name
    if name.count(" ") > 2 or len(name) > 40 or not (promise := promise_of(name)) or is_pass(name):
        return []
    found, is_secret, tries = [], False, _TRIES
    for cell in place.cells(chain([below], rows)):
        tries -= 1
        if " " not in (value := cell.text) and keeps(promise, name, value):
            found.append(Stretch(cell.start, cell.end, name))
            is_secret = is_secret or (is_like_password(value, 6) if promise is Promise.PASSWORD else _is_key(value))
            tries = _MOST_EMPTY if is_secret else tries
        if not tries:
            break
    return found if is_secret else []


@dataclass(frozen=True, slots=True)
class _Column:
    """A row's cell is found by counting separators or, where spaces set the columns apart, by what it lines up with."""

    name: str
    separators: list[str]
    number: int = 0
    count: int = 1
    edges: tuple[int, int] | None = None

    @classmethod
    def under(cls, heading: Line, below: Line, at: int) -> "_Column | None":
        """`at` counts in the heading."""
        is_copy = heading.text.endswith(") FROM stdin;")
        separators = [","] if is_copy else [each for each in _SEPARATORS if compiled(each).search(heading.text.strip())]
        is_ruled = compiled(_RULE).fullmatch(below.text)
        is_indexed = heading.text[:1] == " " and below.text[:1].isdigit() and len(below.text) == len(heading.text)
        if not (separators or is_ruled or is_indexed):
            return None
        if is_copy or separators[:1] not in ([], [_GAP]):
            number, cells = _cells_to(at, heading.text, separators[0])
            name = _bare(cells[number]).text.rpartition("(")[2].partition(")")[0]
            bars = [each for each in separators if _BARS in each]
            return cls(name, [r"\t"] if is_copy else bars or separators[:1], number, len(cells))
        is_tight = is_indexed or (is_ruled and len(below.text.split()) == len(heading.text.split()) > 1)
        number, cells = _cells_to(at, heading.text, " +" if is_tight else _GAP)
        cell = _bare(cells[number])
        return cls(cell.text, [" +" if is_indexed else _GAP], number, len(cells), (cell.start, cell.end))

    def cells(self, rows: Iterator[Line]) -> Iterator[Value]:
        """One for each line up to the end of the table. A rule's is empty."""
        for row in rows:
            cell = Value(0, "") if compiled(_RULE).fullmatch(row.text) else self._cell(row.text.rstrip(" "))
            if not (cell and row.text.strip()):
                return
            yield cell._replace(start=row.start + cell.start)

    def _cell(self, row: str) -> Value | None:
        for separator in self.separators:
            if len(cells := _split(row, separator)) == self.count:
                return _bare(cells[self.number])
        if not self.edges:
            return None
        start, end = self.edges
        words = (Value(word.start(), word[0]) for word in re.finditer(r"\S+", row))
        empty = None if row[start:end].strip() else Value(0, "")
        return next((word for word in words if word.start == start or word.end == end), empty)


def _cells_to(at: int, heading: str, separator: str) -> tuple[int, list[Value]]:
    """The number of the cell at this place, and all cells."""
    cells = _split(heading.rstrip(" "), separator)
    return sum(cell.start <= at for cell in cells[1:]), cells


def _split(row: str, separator: str) -> list[Value]:
    """The cells of a row. In CSV, a separator between quotes is none."""
    quoted = r'"[^"]*+"|' if separator in ",;" else ""
    cuts = [cut.span() for cut in compiled(f"{quoted}({separator})").finditer(row) if cut[1]]
    return [Value(start, row[start:end]) for (_, start), (end, _) in pairwise([(0, 0), *cuts, (len(row), 0)])]


def _bare(cell: Value) -> Value:
    text = re.sub(r"^\*\*(.+)\*\*$", r"\1", cell.text.strip(' "`'))
    return Value(cell.start + cell.text.find(text), text)


def _is_key(value: str) -> bool:
    return keeps(Promise.UNCLEAR, "KEY", value)
