"""A run's outline, at the greatest detail that fits the room that its reader has."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.trace import Step, Trace
from rto_mcp.review.outline import head
from rto_mcp.review.outline.body import Block, blocks, notes_of
from rto_mcp.review.outline.cuts import CUT
from rto_mcp.review.outline.entries import Describer, Entry

USUAL_SIZE = 54_000
"""Characters that an outline keeps to, unless it is longer even at its least detail."""

DETAILS = (16, 8, 4, 2, 1, 0.8, 0.65, 0.5, 0.42, 0.35, 0.3, 0.25, 0.21, 0.18, 0.15, 0.12, 0.1)
LONG_RUN = 1500
"""Steps from which only the least detail is kept in memory."""


@dataclass(frozen=True)
class Window:
    """Part of an outline that can be read by itself."""

    text: str
    steps: range


class Outline:
    """`steps` default to those of `trace`. They are read once, so they may be a stream, or a part of the run."""

    def __init__(
        self, trace: Trace, result: AnalysisResult, steps: Iterable[Step] | None = None, ceiling: float = 1
    ) -> None:
        if ceiling == 1 and result.stats.steps > LONG_RUN and not isinstance(steps, list):
            ceiling = DETAILS[-1]
        self._result, self._notes = result, notes_of(result)
        self._details = [ceiling, *(detail for detail in DETAILS if detail < ceiling)]
        entries = list(Describer(trace.cwd, ceiling).entries(trace.steps if steps is None else steps))
        self._entries = [*head.setting(trace, ceiling), *entries]
        self._head = "\n".join([*head.facts(trace, result), head.LEGEND])

    def detail_for(self, size: int) -> float:
        """The greatest detail at which the text has at most `size` characters, or else the least."""
        fits = bisect_left(self._details[:-1], True, key=lambda each: _size(self._blocks(self._entries, each)) <= size)
        return self._details[fits]

    def text(self, size: int = USUAL_SIZE) -> str:
        """Every step. A long run exceeds `size`, and then opens with an index of its requests."""
        parts = list(self._blocks(self._entries, self.detail_for(size)))
        if _size(parts) > size and len(self._result.requests) > 1:
            parts.insert(1, Block(head.SYSTEM, head.SYSTEM, "\n".join(head.index(self._result))))
        return _joined(parts)

    def within(self, size: int) -> str:
        """At most `size` characters. If steps must go, requests and the steps near a finding stay longest."""
        detail = self.detail_for(size)
        marked = sorted({*self._notes, *(step for each in self._result.patterns for step in each.steps)})
        order = sorted(self._entries, key=lambda entry: _dispensability(entry, marked))

        def keeping(number: int) -> str:
            return _joined(self._blocks(_with_gaps(self._entries, order[:number]), detail))

        too_many = bisect_left(range(len(order) + 1), True, key=lambda number: len(keeping(number)) > size)
        return keeping(max(too_many - 1, 0))[:size]

    def windows(self, size: int) -> list[Window]:
        """The whole outline in parts of at most `size` characters. Each repeats the head and the request in hand."""
        parts = list(self._blocks(self._entries, self.detail_for(max(size, USUAL_SIZE))))
        setting = _clipped(_joined(part for part in parts if part.step == head.SYSTEM), size // 3)
        body = [piece for part in parts if part.step != head.SYSTEM for piece in _pieces(part, size // 3)]
        if _size(parts) <= size or not body:
            return [
                Window(
                    _clipped(_joined(parts), size), range(body[0].step, body[-1].last_step + 1) if body else range(0)
                )
            ]
        windows: list[Window] = []
        start = 0
        while start < len(body):
            asked = [part for part in body[:start] if part.is_heading]
            reminders = [_clipped(part.text, size // 10) for part in dict.fromkeys(asked[:1] + asked[-1:])]
            opening = "\n".join([setting, *reminders, *["# Earlier steps are left out here."] * bool(start)])
            end, room = start, size - len(opening)
            while end < len(body) and ((room := room - len(body[end].text) - 1) >= 0 or end == start):
                end += 1
            steps = range(body[start].step, body[end - 1].last_step + 1)
            windows.append(Window(f"{opening}\n{_joined(body[start:end])}", steps))
            start = end
        return windows

    def _blocks(self, entries: Iterable[Entry], detail: float) -> Iterator[Block]:
        yield Block(head.SYSTEM, head.SYSTEM, self._head)
        yield from blocks(entries, self._notes, detail)


def _size(parts: Iterable[Block]) -> int:
    return sum(len(part.text) + 1 for part in parts)


def _joined(parts: Iterable[Block]) -> str:
    return "\n".join(part.text for part in parts)


def _clipped(text: str, size: int) -> str:
    return text if len(text) <= size else text[: size - len(CUT)] + CUT


def _pieces(part: Block, size: int) -> Iterator[Block]:
    """A block that is too long for a window, in parts that each say whose they are."""
    title = f"[{part.step}] continued: "
    yield Block(part.step, part.last_step, part.text[:size], part.is_heading)
    for start in range(size, len(part.text), size):
        yield Block(part.step, part.last_step, title + part.text[start : start + size])


def _dispensability(entry: Entry, marked: list[int]) -> tuple[bool, bool, int]:
    place = bisect_left(marked, entry.step)
    distance = min((abs(step - entry.step) for step in marked[max(place - 1, 0) : place + 1]), default=None)
    if distance is None:
        return not entry.is_heading, entry.is_routine, -entry.step
    return distance > 0 and not entry.is_heading, entry.is_routine and distance > 2, distance


def _with_gaps(entries: list[Entry], kept: list[Entry]) -> Iterator[Entry]:
    ids = set(map(id, kept))
    for stays, group in groupby(entries, lambda entry: id(entry) in ids):
        run = list(group)
        label = run[0].label if len(run) == 1 else f"{run[0].label}-{run[-1].label}"
        yield from run if stays else [Entry(run[0].step, label, "left out")]
