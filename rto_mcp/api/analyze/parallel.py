"""Analyse many files on every core, and give the results in the order of the files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from rto_mcp.analysis.rules import all_rules

T = TypeVar("T")

BATCH_BYTES = 2**19
FILE_BYTES = 20_000
"""What a file costs beyond its size."""
FORK_BYTES, SPAWN_BYTES = 4 * 2**20, 40 * 2**20
"""Less than this is done before workers would have paid for their start."""


def in_order(work: Callable[[str], T], files: Sequence[str], crashed: Callable[[str], T]) -> Iterator[T] | None:
    """`work` of each file, or None if workers would not be faster. `work` must be picklable."""
    sizes = [_size(file) for file in files]
    if len(files) < 2 or sum(sizes) < FORK_BYTES or "-" in files:
        return None
    from rto_mcp.history.workers import Processes, can_fork, cores, spread

    if cores() < 2 or (sum(sizes) < SPAWN_BYTES and not can_fork()):
        return None
    all_rules()  # imported once, for every forked worker
    pool = Processes(min(cores(), len(files)))
    done = spread(pool, partial(_each, work), _batches(files, sizes), lambda item: (item[0], crashed(item[1])))
    return _sorted(done)


def _size(file: str) -> int:
    with suppress(OSError, ValueError):
        return Path(file).stat().st_size + FILE_BYTES
    return FILE_BYTES


def _batches(files: Sequence[str], sizes: list[int]) -> Iterator[list[tuple[int, str]]]:
    """A file that is much of the whole goes first, so that no worker is left with it at the end."""
    large = sum(sizes) / 20
    batch, weight = [], 0
    for at in sorted(range(len(files)), key=lambda at: sizes[at] < large):
        batch.append((at, files[at]))
        if (weight := weight + sizes[at]) >= BATCH_BYTES:
            yield batch
            batch, weight = [], 0
    yield from filter(None, [batch])


def _each(work: Callable[[str], T], batch: list[tuple[int, str]]) -> list[tuple[int, T]]:
    return [(at, work(file)) for at, file in batch]


def _sorted(batches: Iterator[list[tuple[int, T]]]) -> Iterator[T]:
    waiting: dict[int, T] = {}
    due = 0
    for batch in batches:
        waiting.update(batch)
        while due in waiting:
            yield waiting.pop(due)
            due += 1
