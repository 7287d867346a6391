"""Text as markup: with quotes marked, or set against an earlier version. All of it is masked and escaped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal

from markupsafe import Markup, escape

from rto_mcp.core.text import shared_start
from rto_mcp.report.html.page import masked

CONTEXT = 3
MAX_LINES = 2000
"""More changed lines than this are not matched up: the old ones are shown, and then the new."""
MAX_WORDS = 4000
"""Longer texts are compared line by line."""
SHORTEST_MARK = 4

Piece = tuple[Literal["span", "del", "ins"], str]


def marked(text: str, quotes: Iterable[str] = ()) -> Markup:
    """A text that is masked already, with the first place of each quote highlighted."""
    wanted = {masked(quote).strip() for quote in quotes} - {""}
    found = ((text.find(quote), len(quote)) for quote in wanted)
    parts, done = [], 0
    for start, length in sorted(found):
        if start >= done:
            parts += [escape(text[done:start]), Markup("<mark>%s</mark>") % text[start : start + length]]
            done = start + length
    return Markup().join([*parts, escape(text[done:])]) if parts else escape(text)


def word_difference(before: str, after: str) -> Iterator[Piece]:
    """Secrets are masked first: a key that is split between pieces would no longer be recognised."""
    before, after = masked(before), masked(after)
    unit = r"\S+ ?|\s" if len(before.split()) + len(after.split()) <= MAX_WORDS else r".+\n?|\n"
    old, new = re.findall(unit, before), re.findall(unit, after)
    matcher = SequenceMatcher(None, [each.strip(" ") for each in old], [each.strip(" ") for each in new])
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if change in ("replace", "delete"):
            yield "del", "".join(old[old_start:old_end])
        if change != "delete":
            yield "span" if change == "equal" else "ins", "".join(new[new_start:new_end])


class Diff:
    """An edit, line by line. Both sides are masked already."""

    def __init__(self, old: str, new: str) -> None:
        before, after = old.splitlines(), new.splitlines()
        if len(before) + len(after) > MAX_LINES:
            self._blocks = [(False, before, after)]
        else:
            codes = SequenceMatcher(None, before, after).get_opcodes()
            self._blocks = [(code == "equal", before[a:b], after[c:d]) for code, a, b, c, d in codes]
        self.removed = sum(len(lines) for same, lines, _ in self._blocks if not same)
        self.added = sum(len(lines) for same, _, lines in self._blocks if not same)

    def markup(self, quotes: Sequence[str] = ()) -> Markup:
        """Unchanged lines far from a change are folded, not dropped."""
        lines = [line for quote in quotes for line in quote.splitlines() if len(line.strip()) >= SHORTEST_MARK]
        parts = []
        for at, (same, old, new) in enumerate(self._blocks):
            if same:
                parts += _unchanged(old, CONTEXT * (at > 0), CONTEXT * (at < len(self._blocks) - 1), lines)
            elif len(old) == len(new) == 1 and not any(line.strip() in old[0] + new[0] for line in lines):
                parts += _changed_line(old[0], new[0])
            else:
                parts += [_lines("del", "-", old, lines), _lines("ins", "+", new, lines)]
        return Markup().join(parts)


def _unchanged(lines: list[str], first: int, last: int, quotes: Sequence[str]) -> list[Markup]:
    far = lines[first : max(first, len(lines) - last)]
    if len(far) <= CONTEXT or any(quote.strip() in line for quote in quotes for line in far):
        return [_lines("div", " ", lines, quotes)]
    fold = Markup("<details><summary>%s unchanged lines</summary>%s</details>") % (len(far), _lines("div", " ", far))
    return [_lines("div", " ", lines[:first], quotes), fold, _lines("div", " ", lines[first + len(far) :], quotes)]


def _lines(tag: str, sign: str, lines: Sequence[str], quotes: Sequence[str] = ()) -> Markup:
    text = marked("\n".join(f"{sign} {line}" for line in lines), quotes)
    return Markup("<{0}>{1}</{0}>").format(tag, text) if lines else Markup()


def _changed_line(old: str, new: str) -> list[Markup]:
    """What lies between their common start and their common end stands out."""
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    shape = Markup("<{0}>{1} {2}<b>{3}</b>{4}</{0}>")
    return [
        shape.format(tag, sign, line[:start], line[start : len(line) - end], line[len(line) - end :])
        for tag, sign, line in (("del", "-", old), ("ins", "+", new))
    ]
