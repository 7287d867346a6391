"""Bring the index up to date: find the files that are new or changed, and have workers read them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from rto_mcp.analysis import rules_fingerprint
from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten
from rto_mcp.history import workers
from rto_mcp.history.digest import Entry, short_hash
from rto_mcp.history.index import FileReading, Index, Known
from rto_mcp.readers import find
from rto_mcp.review.stored import state_of

BATCH_FILES = 32
BATCH_BYTES = 2 * 2**20

Progress = Callable[[int, int], None]
"""Told how many files have been read, and of how many."""


class FileToRead(NamedTuple):
    path: str
    stamp: str


@dataclass(frozen=True)
class ScanWork:
    """The work of a scan, in a form that can be sent to another process."""

    read: Callable[[Path], list[Entry]]
    settings_of: Callable[[str], str]
    """Given a working folder, a text that changes when the instructions or settings there do."""
    code: str

    def __call__(self, jobs: list[FileToRead]) -> list[FileReading]:
        if self.code != fingerprint():
            raise InputError("a worker has another version of rto or its plug-ins; install one everywhere, and restart")
        return [self._outcome(job) for job in jobs]

    def _outcome(self, job: FileToRead) -> FileReading:
        if job.stamp and not os.path.lexists(find.file_of(job.path)):
            return FileReading(job.path, "", [], "the worker does not see this file; workers need the same paths")
        try:
            entries = self.read(Path(job.path))
        except RtoError as error:
            lasting = os.access(find.file_of(job.path), os.R_OK) and not isinstance(error.__cause__, OSError)
            return FileReading(job.path, self.stamp(job.stamp, [], {}) if lasting else "", [], _message(str(error)))
        except Exception as error:  # a fault in a reader or rule must cost one file, not the scan
            return FileReading(job.path, "", [], _message(f"rto failed on this file: {error!r}"))
        reviews = {entry.review_key: entry.review_state for entry in entries}
        return FileReading(job.path, self.stamp(job.stamp, [e.cwd for e in entries if e.cwd], reviews), entries)

    def stamp(self, file: str, folders: list[str], reviews: Mapping[str, str]) -> str:
        """It ends with the keys of the file's reviews, so that they can be looked at without reading the file."""
        return " ".join([short_hash(self.code, file, *map(self.settings_of, sorted(set(folders))), reviews), *reviews])

    def is_current(self, known: Known, file: str) -> bool:
        reviews = {key: state_of(key) for key in known.stamp.split()[1:]}
        return known.stamp == self.stamp(file, known.folders, reviews)

    def with_own_reviews(self, outcome: FileReading) -> FileReading:
        """A worker on another machine does not see the reviews that are stored on this one."""
        if all(entry.review_state == state_of(entry.review_key) for entry in outcome.entries):
            return outcome
        return self._outcome(FileToRead(outcome.path, find.stamp(Path(outcome.path))[0]))


def refresh(
    index: Index, files: Iterable[Path], reader: ScanWork, jobs: int, scheduler: str, progress: Progress | None
) -> None:
    remembering = replace(reader, settings_of=lru_cache(maxsize=4096)(reader.settings_of))
    with index.transaction():
        for file in files:
            stamp, size = find.stamp(file)
            known = index.known(str(file))
            index.choose(str(file), not (known and remembering.is_current(known, stamp)), stamp, size)
    index.forget_deleted()
    _, total, size = index.counts()
    if not total:
        return
    results: Iterable[list[FileReading]]
    batches = _batches(index.waiting())
    if scheduler:
        results = workers.spread(workers.Cluster(scheduler), reader, batches, _crashed)
    elif not jobs and total <= BATCH_FILES and size <= BATCH_BYTES:  # done before a process could start
        results = map(reader, batches)
    else:
        results = workers.spread(workers.Processes(min(jobs or workers.cores(), total)), reader, batches, _crashed)
    done = 0
    for outcomes in results:
        index.save([*map(reader.with_own_reviews, outcomes)] if scheduler else outcomes)
        done += len(outcomes)
        if progress:
            progress(done, total)


def _batches(waiting: Iterable[tuple[str, str, int]]) -> Iterator[list[FileToRead]]:
    batch: list[FileToRead] = []
    weight = 0
    for path, stamp, size in waiting:
        batch.append(FileToRead(path, stamp))
        weight += size
        if len(batch) >= BATCH_FILES or weight >= BATCH_BYTES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _crashed(job: FileToRead) -> FileReading:
    return FileReading(job.path, "", [], "the worker died while reading this file, perhaps for lack of memory")


def _message(text: str) -> str:
    return shorten(redact(text), 600)


@cache
def fingerprint() -> str:
    """Changes with the rules, and with any other code that decides what the index holds."""
    package = Path(__file__).parent.parent
    sources = (
        path
        for folder in ("core", "readers", "review", "history", "enforcing")
        for path in sorted((package / folder).rglob("*"))
        if path.suffix in (".py", ".toml")
    )
    return short_hash(rules_fingerprint(), *(path.read_text(encoding="utf-8") for path in sources))


Job = FileToRead  # its name in 0.1.0
Reader = ScanWork  # its name in 0.1.0
