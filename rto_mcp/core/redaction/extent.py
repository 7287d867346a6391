"""Where a value ends: at its closing quote, or else at a space or at the next field."""

import re
from functools import cache
from typing import NamedTuple

compiled = cache(re.compile)
"""Most texts need few of the patterns, and a hook should not wait for the rest."""

REACH = 300
"""How much of a value is read to judge it."""

QUOTE = r"""(?:\\{0,7}["'`]|&quot;)"""
CLOSE = rf"(?:{QUOTE}|\[\d{{0,4}}\]|[\]?]|\*\*){{0,3}}"
"""What may close a name, before the sign that gives it a value."""

_OPENING = r"(?:[bru@LN](?=[\"']))?(\\{0,7}(?:\"{3}|'{3}|[\"'`])|[“‘「]|&quot;)(?:(?<=\"{3}|'{3})\s{1,40})?"
_CLOSING = {"“": "”", "‘": "’", "「": "」"}
_BARE = r"""(?:(?!\\[nrt"']|</|[,;&|](?:[A-Za-z_][\w.-]{1,40}[=:]|(?<=&)[a-z]=|["'&|])|["'`](?![^\W_])|[，。；])\S)++"""


class Value(NamedTuple):
    start: int
    text: str
    is_quoted: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def span_in(self, whole: str) -> tuple[int, int]:
        """With the rest of it, if it was too long to be read to its end."""
        rest = len(self.text) >= REACH and compiled(_BARE).match(whole, self.end)
        return self.start, rest.end() if rest else self.end


def value_at(text: str, at: int) -> Value:
    if opening := compiled(_OPENING).match(text, at):
        mark = re.escape(_CLOSING.get(opening[1], opening[1]))
        inside = compiled(rf"(?:(?<=\w)''(?=\w)|(?!{mark})(?:\\\\{mark}|\\.|.))*+")
        quoted = inside.match(text, opening.end(), opening.end() + REACH)
        return Value(opening.end(), quoted[0] if quoted else "", is_quoted=True)
    bare = compiled(_BARE).match(text, at, at + REACH)
    return Value(at, _without_closers(bare[0]) if bare else "")


def _without_closers(value: str) -> str:
    """Less the punctuation that closes what was opened before the value."""
    body = value.rstrip(",;\\)]}") if len(value) < REACH else value
    unclosed = sum(map(body.count, "([{")) - sum(map(body.count, ")]}"))
    return (body + value[len(body) :][: max(0, unclosed)]).rstrip(",;\\") if body != value else value
