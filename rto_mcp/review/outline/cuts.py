"""A text from a run, masked, and cut to a size without losing what a reader needs of it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from rto_mcp.core.redaction import redact
from rto_mcp.core.text import printable

WHOLE = math.inf
"""The detail at which nothing is cut. An outline of a whole run has a detail of at most 1."""

CUT = "[…]"


class Room(Enum):
    """The characters that a kind of text gets: at least, and at a detail of 1."""

    REQUEST = 4000, 40000
    CLOSING = 3500, 30000
    POLICY = 6000, 50000
    RULES = 1500, 8000
    SPEECH = 1000, 9000
    PLAN = 2000, 20000
    ATTACHED = 1200, 8000
    PUBLISHED = 700, 3000
    BRIEF = 500, 3000
    REPORT = 400, 2400
    REMARK = 320, 1500
    ARGUMENTS = 200, 1600
    NOTICE = 100, 700
    THOUGHT = 0, 600
    COMMAND = 160, 700
    FAILURE = 200, 900
    OUTPUT = 100, 600
    DATA = 100, 3000
    DIFF = 0, 700
    FILE = 0, 500

    def at(self, detail: float) -> float:
        least, most = self.value
        return float(max(least, most * detail))

    def shows(self, detail: float) -> bool:
        return self.at(detail) >= _SMALLEST


_RESULTS = (Room.FAILURE, Room.OUTPUT)
_SMALLEST = 100
"""A shorter scrap tells nothing."""
_SLACK = 40
"""A cut that saves less is not worth its mark."""

_BREAKS = re.compile(r"\r\n?|[\u2028\u2029]")
_RULES = re.compile(r"([-=_─━═⎯*#.~])\1{7,}")
_VERDICT = re.compile(
    r"\b\d+ (?:\w+ )?(?:pass|fail|error|skip|test|problem|file|vulnerab)|\b(?:pass|fail|error|test)\w*:? +\d"
    r"|\bexit(?:ed)?\b.{0,16}\d|\bno tests?\b"
)
_TROUBLE = re.compile(
    r"error\b|\bfail|fatal|panic|exception|denied|reject|conflict|not found|no such|cannot|unable|timed out|abort"
    r"|unstaged|not staged|[✗✘×❌]"
)
_NOISE = re.compile(
    r"(?:npm (?:warn|notice)|warning:|hint:|at \S|remote: *$|(?:download|compil|resolv|collect|fetch)ing |progress"
    r"|requirement already|chunk id|wall time|original token count|output:$|shell cwd was reset|\W*$)"
)
_ORDER = re.compile(r"\b(?:must|never|always|do not|don't|only|before|after|should|required?|ensure|cannot)\b")
_TRACKING = re.compile(r"(https?://[^\s?]{1,300}\?[^\s&]{0,120})&[^\s\"')]{60,}")
_LINES_WEIGHED = 400


@dataclass(frozen=True, slots=True)
class Passage:
    """`mark` begins each of its lines, so that none can pass for the outline's own."""

    text: str
    room: Room
    mark: str
    length: int
    """Before any cut."""

    @classmethod
    def of(cls, text: str, room: Room, mark: str, ceiling: float, shorter: Callable[[str], str] = str) -> "Passage":
        """Keeps only what the detail `ceiling` can show. `shorter` is given the masked text before it is cut."""
        if not room.shows(ceiling):
            return cls("", room, mark, len(text))
        text = masked(text).strip("\n")
        if ceiling < WHOLE:
            text = shorter(_squeezed(text, room.at(ceiling)))
        return cls(_cut(text, room, room.at(ceiling), CUT), room, mark, len(text))

    def lines(self, detail: float, step: str) -> list[str]:
        if not (self.room.shows(detail) and self.text):
            return []
        limit = self.room.at(detail)
        is_long = limit >= Room.SPEECH.at(0)
        note = f"[… {self.length - limit:,.0f} more characters: steps={step} …]" if is_long else CUT
        return _cut(self.text, self.room, limit, note, was_cut=self.length > len(self.text)).split("\n")


def masked(text: str) -> str:
    """With no secret and no control character, and `\\n` as its only line break."""
    return redact(printable(_BREAKS.sub("\n", text)))


def one_line(text: str, limit: int) -> str:
    line = " ".join(masked(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _squeezed(text: str, limit: float) -> str:
    """Without indentation, empty lines, long rules and the tails of addresses. A huge text loses its middle anyway."""
    if len(text) > (edge := int(limit) + 20_000) * 2:
        return f"{_squeezed(text[:edge], limit)}{text[edge:-edge]}{_squeezed(text[-edge:], limit)}"
    text = "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
    return _RULES.sub(r"\1\1\1", _TRACKING.sub(rf"\1{CUT}", text) if "&" in text else text)


def _cut(text: str, room: Room, limit: float, note: str, was_cut: bool = False) -> str:
    if len(text) <= limit + (0 if was_cut else _SLACK):
        return text
    if room in (*_RESULTS, Room.RULES) and "\n" in text:
        return _telling_lines(text.split("\n"), int(limit), _rank_of_order if room is Room.RULES else _rank)
    if room in (Room.DIFF, Room.FILE):
        return f"{text[: int(limit)]}{note}"
    head = int(limit) * 2 // 3
    return f"{text[:head]}{note}{text[head - int(limit) :]}"


def _telling_lines(lines: list[str], limit: int, rank: Callable[[str, int, int], float]) -> str:
    """Those that rank first, in their own order."""
    last, width = len(lines) - 1, max(limit // 2, 110)
    half = _LINES_WEIGHED // 2
    weighed = range(len(lines)) if last < _LINES_WEIGHED else [*range(half), *range(last - half, last + 1)]
    kept: dict[int, str] = {}
    for number in sorted(weighed, key=lambda number: rank(lines[number], number, last)):
        line = lines[number] if len(lines[number]) <= width else lines[number][:width] + CUT
        if line in kept.values():
            continue
        if kept and len(line) > limit:
            break
        kept[number] = line
        limit -= len(line) + 3
    return "\n".join(
        kept[number] + (f" {CUT}" if number < last and number + 1 not in kept and CUT not in kept[number] else "")
        for number in sorted(kept)
    )


def _rank(line: str, number: int, last: int) -> float:
    """Tallies, then errors, then both ends. A tally counts most at the end, and an error at the start."""
    start = line[:160].lower()
    if _NOISE.match(start):
        return 1e6
    if _VERDICT.search(start):
        return (last - number) / (last + 1)
    if _TROUBLE.search(start):
        return 1 + number / (last + 1)
    return 2 + min(number, last - number + 0.5)


def _rank_of_order(line: str, number: int, last: int) -> float:
    """Among instructions, those that command or forbid come first."""
    return number if _ORDER.search(line.lower()) else last + 1 + number
