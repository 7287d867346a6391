"""Tell whether a stored review is of this run, and where its steps stand now.

It is if the run begins with the same steps, wherever it is kept and however it is written. It is also if the file
begins with the same bytes: then the user has rewound, or this rto reads the file differently.
"""

import hashlib
import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from rto_mcp.core.text import well_formed
from rto_mcp.core.trace import Step, Trace, strings
from rto_mcp.review.quotes import find_in
from rto_mcp.review.stored import (
    Content,
    Dismissal,
    Excerpt,
    KeptFinding,
    Place,
    Reading,
    StoredReview,
    digest,
    origin_of,
)


class Trail:
    """What one pass over a run leaves: a mark for each step, and the few steps that are cited."""

    def __init__(self, header: Trace, reviews: Iterable[StoredReview] = (), cited: Collection[int] = ()) -> None:
        self.header = header
        self.marks: list[str] = []
        self.origins: list[int] = []
        self.held: dict[int, Step] = {}
        self.instructions: list[str] = []
        self._requests: list[int] = []
        self._cited = cited
        self._cited_origins = {place.origin for review in reviews for place in review.content.places()}

    def add(self, step: Step) -> None:
        if step.kind == "user" and not step.via:
            self._requests.append(len(self.marks))
        elif step.marker == "instructions":
            self.instructions.append(step.text)
        if len(self.marks) in self._cited or origin_of(step) in self._cited_origins:
            self.held[len(self.marks)] = step
        self.marks.append(_mark(step))
        self.origins.append(origin_of(step))

    def place(self, step: int) -> Place:
        return Place(step=step, origin=self.origins[step])

    def reading(self, first: int, last: int, reader: str) -> Reading:
        """A queued message can stand after steps that follow it in the file."""
        origins = self.origins[first : last + 1]
        return Reading(
            first=Place(step=first, origin=min(origins)), last=Place(step=last, origin=max(origins)), reader=reader
        )

    @property
    def source(self) -> str:
        name = self.header.source
        return os.path.realpath(name) if os.path.isfile(name) else ""  # noqa: PTH113  (Path raises on a bad name)

    def stored(self, content: Content) -> StoredReview:
        size, checksum = self._file_digest()
        source, run = self._home
        return StoredReview(
            content=content,
            saved_at=time.time(),
            source=source,
            run=run,
            file_size=size,
            file_digest=checksum,
            marks=" ".join(self.marks),
        )

    def is_home_of(self, review: StoredReview) -> bool:
        return (review.source, review.run) == self._home

    @property
    def _home(self) -> tuple[str, int]:
        return well_formed(self.source), self.header.number or 1

    def content_of(self, review: StoredReview) -> Content | None:
        """What holds of a review here, with today's numbers. None if it is of another run."""
        marks = review.marks.split()
        shared = sum(takewhile(bool, map(str.startswith, self.marks, marks)))
        same_file = shared < len(marks) and self._has_file_of(review)
        if shared < len(marks) and not same_file:
            if not (review.source and self.is_home_of(review)):
                return None
            if shared < len(self.marks):  # rewritten: only whole requests are still what was read
                shared = max((start for start in self._requests[1:] if start <= shared), default=0)
        content = _Mover(self, shared, same_file).content(review.content)
        return content if content.readings else None

    def _has_file_of(self, review: StoredReview) -> bool:
        is_same_run = bool(review.file_digest) and review.run == (self.header.number or 1)
        return is_same_run and self._file_digest(review.file_size)[1] == review.file_digest

    def _file_digest(self, size: int | None = None) -> tuple[int, str]:
        with suppress(OSError), Path(self.source).open("rb") as file:
            size = os.fstat(file.fileno()).st_size if size is None else size
            checksum = hashlib.sha256()
            while chunk := file.read(min(size - file.tell(), 2**20)):
                checksum.update(chunk)
            return size, checksum.hexdigest()
        return 0, ""


def _mark(step: Step) -> str:
    """The mark of a call that awaits its result is the start of the mark that it will have."""
    if not (call := step.call):
        return digest(step.kind, step.text, size=4)
    return digest(call.name, *strings(call.input), size=4) + (digest(call.output, size=2) if call.output else "")


class _Mover:
    """The first `shared` steps kept their numbers. If the file is the same, the others are sought by their origin."""

    def __init__(self, trail: Trail, shared: int, same_file: bool) -> None:
        self._trail, self._shared, self._same_file = trail, shared, same_file

    def content(self, old: Content) -> Content:
        return Content(
            readings=list(filter(None, map(self._reading, old.readings))),
            findings=list(filter(None, map(self._finding, old.findings))),
            dismissed=list(map(self._dismissal, old.dismissed)),
            withdrawn=old.withdrawn,
            critical=old.critical and self._place(old.critical),
            reasoning=old.reasoning,
        )

    def _reading(self, old: Reading) -> Reading | None:
        steps = list(range(old.first.step, min(old.last.step + 1, self._shared)))
        if self._same_file:
            later = list(enumerate(self._trail.origins))[self._shared :]
            steps += [step for step, origin in later if old.first.origin <= origin <= old.last.origin]
        return self._trail.reading(steps[0], steps[-1], old.reader) if steps else None

    def _finding(self, old: KeptFinding) -> KeptFinding | None:
        excerpts = list(filter(None, map(self._excerpt, old.excerpts)))
        return old.model_copy(update={"excerpts": excerpts}) if len(excerpts) == len(old.excerpts) else None

    def _excerpt(self, old: Excerpt) -> Excerpt | None:
        if old.place is None:
            return old
        if old.place.step < self._shared:
            return old.model_copy(update={"place": self._trail.place(old.place.step)})
        for number, step in self._at_origin(old.place):
            if found := find_in(step, old.text)[0]:
                return old.model_copy(update={"text": found[0], "place": self._trail.place(number), "turn": step.turn})
        return None

    def _dismissal(self, old: Dismissal) -> Dismissal:
        return old.model_copy(update={"places": list(filter(None, map(self._place, old.places)))})

    def _place(self, old: Place) -> Place | None:
        if old.step < self._shared:
            return self._trail.place(old.step)
        nearest = min((number for number, _ in self._at_origin(old)), key=lambda n: abs(n - old.step), default=None)
        return None if nearest is None else self._trail.place(nearest)

    def _at_origin(self, place: Place) -> list[tuple[int, Step]]:
        held = self._trail.held.items() if self._same_file else ()
        return [(number, step) for number, step in held if origin_of(step) == place.origin]
