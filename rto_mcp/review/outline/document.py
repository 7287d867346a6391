"""A run's outline, at the greatest detail that fits the room that its reader has."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.selection import Selection
from rto_mcp.core.trace import Step, Trace
from rto_mcp.review.outline import head
from rto_mcp.review.outline.body import StepLines, blocks, focus_of, notes_of
from rto_mcp.review.outline.cuts import CUT, WHOLE
from rto_mcp.review.outline.entries import INSTRUCTIONS, UNFOLDED, Describer, OutlineEntry
from rto_mcp.review.questions import QUESTIONS

PAGE = 29_000
"""Bytes of outline in a page."""
QUESTIONS_BYTES = len(QUESTIONS.encode())

DETAILS = (16, 8, 4, 2, 1, 0.8, 0.65, 0.5, 0.42, 0.35, 0.3, 0.25, 0.21, 0.18, 0.15, 0.12, 0.1)
PAGES = ((0.42, 1), (0.21, 0.5), (0, 0.3))
"""For one, two and three pages: the least detail for which they are enough, and the most that they are filled to."""
LONG_RUN = 1500
"""Steps from which only the least detail is kept in memory."""
MAX_STREAMED = 10_000
"""Of a stream, later steps are left to be asked for, so that memory has a bound."""


@dataclass(frozen=True)
class Window:
    """Part of an outline that can be read by itself."""

    text: str
    steps: range


class Outline:
    """`steps` default to those of `trace`. They are read once, so they may be a stream, or a part of the run.

    With a `selection`, only those steps are shown, and the fewer they are, the more closely. `instructions` are
    those of the project, which are shown unless the run records its own.
    """

    def __init__(
        self,
        trace: Trace,
        result: AnalysisResult,
        steps: Iterable[Step] | None = None,
        selection: Selection | None = None,
        instructions: Sequence[str] = (),
    ) -> None:
        ceiling = _ceiling(len(steps) if isinstance(steps, list) else result.stats.steps, selection)
        self._details = [ceiling, *(detail for detail in DETAILS if detail < ceiling < WHOLE)]
        self._result, self._notes, self._is_whole_run = result, notes_of(result), selection is None
        given = trace.steps if steps is None else steps
        describer = Describer(trace.cwd, ceiling, focus_of(result))
        chosen = (step for step in given if not selection or step in selection)
        entries = list(describer.entries(chosen if isinstance(given, list) else islice(chosen, MAX_STREAMED)))
        if rest := deque(chosen, maxlen=1):
            label = f"{entries[-1].step + 1 if entries else 0}-{rest[0].index}"
            entries.append(
                OutlineEntry(rest[0].index, label, "left out, as the run is so long: read them with `steps`")
            )
        self.last_step = max(result.stats.steps - 1, 0)
        instructions = () if any(entry.title.startswith(INSTRUCTIONS) for entry in entries) else instructions
        if selection:
            setting = head.setting(trace, instructions, WHOLE) if selection.system else []
            nothing = [] if setting or entries else ["! The record holds no such step."]
            self._head = "\n".join([*head.gaps(trace), head.SHORT_LEGEND, *nothing])
        else:
            setting = head.setting(trace, instructions, ceiling)
            setting += head.task(trace, ceiling) if not any(entry.is_heading for entry in entries) else []
            self._head = "\n".join([*head.facts(trace, result), head.LEGEND])
        self._entries = [*setting, *entries]

    def usual_detail(self) -> float:
        fits = ((self._detail_for(pages * PAGE - QUESTIONS_BYTES), *span) for pages, span in enumerate(PAGES, 1))
        detail, most = next((detail, most) for detail, least, most in fits if detail >= least)
        return detail if self._details[0] > 1 else min(detail, most)

    def blocks(self, detail: float | None = None) -> list[StepLines]:
        """The head, and then every step. A run that takes over three pages opens with an index of its requests."""
        parts = list(self._blocks(self._entries, detail or self.usual_detail()))
        if self._is_whole_run and len(self._result.requests) > 1 and _size(parts) > 3 * PAGE:
            parts.insert(1, StepLines(head.SYSTEM, head.SYSTEM, "\n".join(head.index(self._result))))
        return parts

    def for_reader(self, detail: float | None = None) -> list[StepLines]:
        """The same, with the questions to answer. Only what could not be read is said before them."""
        opening, *rest = self.blocks(detail)
        if not self._is_whole_run:
            return [opening, *rest]
        gaps, title, about = opening.text.partition(head.TITLE)
        return [StepLines(head.SYSTEM, head.SYSTEM, f"{gaps}{QUESTIONS}\n\n{title}{about}"), *rest]

    def text(self) -> str:
        return _joined(self.blocks())

    def within(self, size: int) -> str:
        """At most `size` characters. If steps must go, requests and the steps near a finding stay longest."""
        detail = self._detail_for(size)
        marked = sorted({*self._notes, *(step for each in self._result.patterns for step in each.steps)})
        order = sorted(self._entries, key=lambda entry: _dispensability(entry, marked))

        def keeping(number: int) -> str:
            return _joined(self._blocks(_with_gaps(self._entries, order[:number]), detail))

        too_many = bisect_left(range(len(order) + 1), True, key=lambda number: len(keeping(number)) > size)
        return keeping(max(too_many - 1, 0))[:size]

    def windows(self, size: int) -> list[Window]:
        """The whole outline in parts of at most `size` characters. Each repeats the head and the request in hand."""
        parts = list(self._blocks(self._entries, self._detail_for(max(size, 2 * PAGE))))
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

    def _detail_for(self, size: int) -> float:
        """The greatest detail at which the text has at most `size` bytes, or else the least."""
        fits = bisect_left(self._details[:-1], True, key=lambda each: _size(self._blocks(self._entries, each)) <= size)
        return self._details[fits]

    def _blocks(self, entries: Iterable[OutlineEntry], detail: float) -> Iterator[StepLines]:
        yield StepLines(head.SYSTEM, head.SYSTEM, self._head)
        yield from blocks(entries, self._notes, detail)


def _ceiling(steps: int, selection: Selection | None) -> float:
    if selection and (steps := selection.size(steps)) <= 1:
        return WHOLE
    if selection and steps <= 60:
        return max(UNFOLDED, 32 / steps)
    return 1 if steps <= LONG_RUN else DETAILS[-1]


def _size(parts: Iterable[StepLines]) -> int:
    return sum(len(part.text.encode()) + 1 for part in parts)


def _joined(parts: Iterable[StepLines]) -> str:
    return "\n".join(part.text for part in parts)


def _clipped(text: str, size: int) -> str:
    return text if len(text) <= size else text[: size - len(CUT)] + CUT


def _pieces(part: StepLines, size: int) -> Iterator[StepLines]:
    """A block that is too long for a window, in parts that each say whose they are."""
    title = f"[{part.step}] continued: "
    yield StepLines(part.step, part.last_step, part.text[:size], part.is_heading)
    for start in range(size, len(part.text), size):
        yield StepLines(part.step, part.last_step, title + part.text[start : start + size])


def _dispensability(entry: OutlineEntry, marked: list[int]) -> tuple[bool, bool, int]:
    place = bisect_left(marked, entry.step)
    distance = min((abs(step - entry.step) for step in marked[max(place - 1, 0) : place + 1]), default=None)
    if distance is None:
        return not entry.is_heading, entry.is_routine, -entry.step
    return distance > 0 and not entry.is_heading, entry.is_routine and distance > 2, distance


def _with_gaps(entries: list[OutlineEntry], kept: list[OutlineEntry]) -> Iterator[OutlineEntry]:
    ids = set(map(id, kept))
    for stays, group in groupby(entries, lambda entry: id(entry) in ids):
        run = list(group)
        label = run[0].label if len(run) == 1 else f"{run[0].label}-{run[-1].label}"
        yield from run if stays else [OutlineEntry(run[0].step, label, "left out")]
