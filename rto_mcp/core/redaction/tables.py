"""Secrets that come several at a time: the cookies of a header, and the cells of a table's column."""

import re

from rto_mcp.core.redaction.extent import REACH, compiled
from rto_mcp.core.redaction.names import Promise, is_pass, keeps, promise_of
from rto_mcp.core.redaction.values import Stretch, is_like_password

_COOKIES = r"""(?i)cookies?(?:\\{0,3}["'])?\]?(?: ?[:=,] ?| )(?:\\{0,3}["'])?(?=[\w.%-]{1,80}=)"""
_COOKIE = r"""([\w.%-]{1,80})=([^\s;"'\\]{0,4096}+)(?:; ?)?"""
_MOST_COOKIES = 50

_HEADINGS = r"""[\w \t|│,;"-]{0,300}+\r?\n"""
_RULED = "-=:+|│├┼┤─ \r\n"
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
    if not (rest := compiled(_HEADINGS).match(text, at)):
        return []
    before = text[max(0, at - 300) : at].rpartition("\n")[2]
    heading = (before + rest[0]).rstrip(" \r\n")
    separator = next((each for each in "|│\t,;" if each in heading), "")
    if not separator and "  " not in heading.lstrip():
        return []
    split = compiled(re.escape(separator) or r"(?<=\S) {2,}+").split
    number, headings = len(split(before)) - 1, split(heading)
    name = headings[min(number, len(headings) - 1)].strip(' "')
    if name.count(" ") > 2 or len(name) > 40 or not (promise := promise_of(name)) or is_pass(name):
        return []
    found, is_secret, tries, start = [], False, _TRIES, rest.end()
    while tries and (row := compiled(r"[^\n]{1,2000}+(?:\n|$)").match(text, start)):
        if start > rest.end() or row[0].strip(_RULED):
            cells, tries = split(row[0].rstrip(" \r\n")), tries - 1
            if not number < len(cells) == len(headings):
                break
            if " " not in (value := cells[number].strip(' "`')) and keeps(promise, name, value):
                first = start + row[0].rfind(value)
                found.append(Stretch(first, first + len(value), name))
                is_secret = is_secret or (is_like_password(value, 6) if promise is Promise.PASSWORD else _is_key(value))
                tries = _MOST_EMPTY if is_secret else tries
        start = row.end()
    return found if is_secret else []


def _is_key(value: str) -> bool:
    return keeps(Promise.UNCLEAR, "KEY", value)
