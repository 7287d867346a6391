"""The files of one thread. A fork or a revert begins a new file that points to the old, and a subagent has its own."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import Step
from rto_mcp.readers import streams
from rto_mcp.readers.base import Source
from rto_mcp.readers.builder import Builder
from rto_mcp.readers.linewise import read_subagent
from rto_mcp.readers.values import Object, dig, integer, loads, mapping, string

MAX_EARLIER_FILES = 200
MAX_SUBAGENTS = 100  # that are kept up to date

_STORES = ("sessions", "archived_sessions")
_NAME = re.compile(r"rollout-.{19}-([0-9a-z-]+)(?:_[0-9a-z-]+)?\.jsonl")


def header_of(path: Path) -> Object:
    if path.is_file():  # a pipe would make us wait
        with suppress(InputError, ValueError), streams.opened(path) as file:
            return mapping(dig(loads(next(streams.lines(streams.as_utf8(file)), b"")), "payload"))
    return {}


def parent_of(header: Object) -> str:
    spawned = dig(header, "source", "subagent", "thread_spawn")
    return string(header.get("parent_thread_id") or dig(spawned, "parent_thread_id"))


def is_subagent(header: Object) -> bool:
    """Whether Codex itself began the thread: for a subagent, a review, an approval or its memory."""
    return not mapping(header.get("source")).keys().isdisjoint(("subagent", "internal"))


def thread_id(path: Path) -> str:
    return name[1] if (name := _NAME.match(path.name)) else ""


def live(paths: Iterable[Path]) -> list[Path]:
    """Leaves out the files that a revert has replaced."""
    return list({thread_id(path) or path: path for path in sorted(paths, key=lambda path: path.name)}.values())


def is_part_of_another(path: Path, root: Path) -> bool:
    """Whether a file under `root` stands for this one: its parent's, or a later one of the same thread."""
    if path.name < reverts(root).get(thread_id(path), ""):
        return True
    header = header_of(path)
    is_child = is_subagent(header) and dig(header, "source", "subagent") != "review"  # no call leads to a review
    return is_child and any(_is_under(parent, root) for parent in _files(path, parent_of(header), "*"))


@lru_cache(maxsize=1)
def reverts(root: Path) -> dict[str, str]:
    """The name of the live file of each reverted thread under a folder. Clear it before another walk."""
    return {thread_id(path): path.name for path in live(root.rglob("rollout-*_*.jsonl*")) if thread_id(path)}


def _is_under(path: Path, root: Path) -> bool:
    return path.absolute().is_relative_to(root.absolute())


def _home(path: Path) -> Path | None:
    """Codex's folder, if the file is in one of its stores."""
    return next((folder.parent for folder in islice(path.absolute().parents, 4) if folder.name in _STORES), None)


def _files(beside: Path, id: str, ending: str = "") -> Iterator[Path]:
    """Those named by this id, in the same folder and then in the stores."""
    if not re.fullmatch(r"[\w-]{8,64}", id):
        return
    yield from beside.parent.glob(f"*{id}{ending}.jsonl*")
    if home := _home(beside):
        name = f"rollout-*{id}{ending}.jsonl*"
        yield from chain(home.glob(f"sessions/*/*/*/{name}"), home.glob(f"archived_sessions/{name}"))


def _companion(source: Source, id: str) -> Source | None:
    if source.path is None:
        return None
    found = (source.companion(path, within=_home(source.path)) for path in _files(source.path, id))
    return next(filter(None, found), None)


def earlier_lines(source: Source, header: Object) -> Iterator[bytes]:
    """The part of the thread that is in older files. An InputError says that one of them is not at hand."""
    parts: list[tuple[Path, int]] = []
    while base := mapping(header.get("history_base")):
        found = _companion(source, id := string(base.get("thread_id")))
        if found is None or found.path is None or len(parts) >= MAX_EARLIER_FILES:
            raise InputError(f"its beginning is in the file of thread {id[:40]}, which was not found beside it")
        parts.append((found.path, integer(base.get("end_byte_offset")) or 0))
        header = header_of(found.path)
    for path, size in reversed(parts):
        with streams.opened(path) as file:
            for line in streams.lines(streams.as_utf8(file)):
                if size <= 0:
                    break
                size -= len(line)
                yield line


class SubagentThreads:
    """Ties each subagent's file to the call that started it."""

    def __init__(self, source: Source, out: Builder) -> None:
        self._source = source
        self._out = out
        self._started: dict[str, tuple[Step, Source | None, int]] = {}
        """The call, the file and the size at which that was last read, by thread."""

    def start(self, step: Step, thread: str) -> None:
        if thread not in self._started:
            self._started[thread] = (step, None, 0)
            self._read(thread)
            if len(self._started) > MAX_SUBAGENTS:
                del self._started[next(iter(self._started))]

    def catch_up(self) -> None:
        for thread in self._started:
            self._read(thread)

    def _read(self, thread: str) -> None:
        step, source, size = self._started[thread]
        source = source or _companion(self._source, thread)
        if source and step.call and source.belongs_to(step.call.id) and (grown := source.size()) != size:
            self._started[thread] = (step, source, grown)
            step.subagent = read_subagent(source, self._out) or step.subagent
