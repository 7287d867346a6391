"""A checked review as it is kept: a file for each run, in a folder for all the runs that share a name."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from rto_mcp.core import store
from rto_mcp.core.errors import StoreError
from rto_mcp.core.findings import Pattern, PatternType, Severity
from rto_mcp.core.model import Data
from rto_mcp.core.trace import Step, Trace

KIND = "review"


class Place(Data):
    """A step by its number, and by its line or message in the file, which outlasts a change in the numbering."""

    step: int = Field(ge=0)
    origin: int


class Excerpt(Data):
    text: str
    place: Place | None = None
    """None for the system prompt."""
    turn: int = 0
    agent: str = ""
    agent_step: int | None = None


class KeptFinding(Data):
    """A finding whose quotes were found."""

    id: str
    type: PatternType
    severity: Severity
    description: str
    suggestion: str = ""
    confidence: float
    excerpts: list[Excerpt]
    reader: str = ""

    @property
    def steps(self) -> list[int]:
        return sorted({each.place.step for each in self.excerpts if each.place})

    def pattern(self) -> Pattern:
        inner = [each for each in self.excerpts if each.agent_step is not None]
        return Pattern(
            **self.model_dump(exclude={"excerpts", "reader"}),
            evidence=list(dict.fromkeys(each.text for each in self.excerpts)),
            steps=self.steps,
            turn_indices=sorted({each.turn for each in self.excerpts if each.place}),
            agent=inner[0].agent if inner else "",
            agent_steps=sorted({each.agent_step or 0 for each in inner if each.agent == inner[0].agent}),
            rule="judge",
            origin="judge",
        )


class Dismissal(Data):
    id: str
    rule: str
    severity: Severity
    places: list[Place]


class Reading(Data):
    """The steps that one reader went over."""

    first: Place
    last: Place
    reader: str = ""
    """The model that rto called, or empty for whoever handed a review in."""


class Content(Data):
    """All that readers have said of one run."""

    readings: list[Reading] = Field(default_factory=list)
    findings: list[KeptFinding] = Field(default_factory=list)
    dismissed: list[Dismissal] = Field(default_factory=list)
    withdrawn: list[str] = Field(default_factory=list)
    """The ids of earlier findings that a reader dismissed."""
    critical: Place | None = None
    reasoning: str = ""

    def places(self) -> Iterator[Place]:
        yield from (each.place for finding in self.findings for each in finding.excerpts if each.place)
        yield from (place for dismissal in self.dismissed for place in dismissal.places)
        yield from filter(None, [self.critical])


class StoredReview(Data):
    """The content, and what tells its run from any other."""

    content: Content
    saved_at: float
    source: str
    run: int
    file_size: int
    file_digest: str
    """Of the file as it was then. Empty if the run came from none."""
    marks: str
    """A short hash of each step."""


def digest(*parts: object, size: int = 8) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=size).hexdigest()


def origin_of(step: Step) -> int:
    return step.index if step.origin is None else step.origin


def run_key(trace: Trace) -> str:
    """Stays as a run grows or moves. An id that rto made up from the content does not, so the task stands for it."""
    made_up = re.fullmatch(rf"(?:{re.escape(trace.format)}-\d+-[0-9a-f]{{8}})?", trace.session_id)
    return digest("task", " ".join(trace.task.split())) if made_up else digest(trace.session_id)


def folder_of(key: str) -> Path:
    return store.stored_path("reviews", key, "")


def load_all(key: str) -> tuple[dict[Path, StoredReview], list[str]]:
    """The reviews under a key, newest first, and why any file could not be opened."""
    found, problems = {}, []
    for path in _files(key):
        try:
            found[path] = store.load(path, KIND, StoredReview)
        except StoreError as error:
            if path.exists():
                problems.append(f"a stored review was not used: {error}")
    return dict(sorted(found.items(), key=lambda item: -item[1].saved_at)), problems


def state_of(key: str) -> str:
    """A text that changes when a review under the key does, and is empty while there is none."""
    states = []
    for path in _files(key):
        with suppress(OSError):
            state = path.stat()
            states.append((path.name, state.st_ino, state.st_mtime_ns, state.st_size))
    return digest(*states) if states else ""


def _files(key: str) -> list[Path]:
    folder = folder_of(key)
    with suppress(OSError):
        return [folder / name for name in sorted(os.listdir(folder)) if name.endswith(".json")]  # noqa: PTH208
    return []
