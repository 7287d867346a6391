"""What a SOURCE names: a file, a folder, `-`, a session or trace id, `latest`, or a task to run."""

# ruff: noqa: PTH110, PTH112  (the methods of Path raise on a name that is too long)
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TypeVar

from rto_mcp import readers
from rto_mcp.core import assistants, store
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.core.selection import Selection
from rto_mcp.core.selection import step_range as step_range
from rto_mcp.core.text import count, shorten
from rto_mcp.core.trace import Step, Trace
from rto_mcp.readers import find, streams
from rto_mcp.readers.follow import Follower, Restart, RunEnded

T = TypeVar("T")

STREAMED_BYTES = 64 * 2**20
"""A larger session is read step by step instead of whole."""

_TRACE_SUFFIXES = ("json", "jsonl", "ndjson", "traj", "eval", "gz", "log", "txt")
_RECENT = re.compile(r"latest:([1-9][0-9]{0,5})")
_PATH_START = re.compile(r"[/\\~]|\.{1,2}[/\\]|[A-Za-z]:[/\\]")
_UNSPACED_SCRIPT = "[\u3040-\u30ff\u4e00-\u9fff]{6}"
_SENTENCE_ENDS = tuple(".?!。？！")


def load_traces(source: str, access: Access | None = None) -> list[Trace]:
    """The runs in a source. `FILE#2` picks one from a file that holds several, counting from 1."""
    access = access or Access()
    if source == "-":
        with readers.naming("standard input"):
            data = streams.whole(streams.chunks(sys.stdin.buffer))
        return readers.read_bytes(data)
    name, number = split_run(source, access)
    path = locate(name, access)
    if path.is_dir():
        raise InputError(f"{source} is a folder; name one file in it, or use `rto scan`")
    traces = readers.read_file(path, access.permits)
    if number is None:
        return traces
    if not 1 <= number <= len(traces):
        raise InputError(f"{name} holds {count(len(traces), 'run')}, numbered from 1; there is no run {number}")
    return [traces[number - 1]]


def load_trace(source: str, access: Access | None = None) -> Trace:
    return only(load_traces(source, access), source)


def load_steps(source: str, wanted: range | Selection, access: Access | None = None) -> list[Step]:
    """Some steps of one run, without holding the rest of a very large one."""
    return pick_steps(source, Selection((wanted,)) if isinstance(wanted, range) else wanted, access)[1]


def pick_steps(source: str, wanted: Selection, access: Access | None = None) -> tuple[Trace, list[Step]]:
    """The same, with the run's header."""

    def pick(trace: Trace, steps: Iterable[Step]) -> tuple[Trace, list[Step], int]:
        picked, total = [], 0
        for step in steps:
            total += 1
            picked += [step] * (step in wanted)
        return trace, picked, total

    if follower := large_session(source, access or Access()):
        trace, steps, total = only(streamed(follower, partial(pick, follower.trace)), source)
    else:
        trace, steps, total = pick(whole := load_trace(source, access), whole.steps)
    wanted.check(total)
    return trace, steps


def locate(source: str, access: Access) -> Path:
    """The file or folder behind a path, an id or `latest`."""
    if source == "latest":
        if sessions := find.project_sessions(access.project):
            return access.check(sessions[0])
        raise InputError(
            f"no session of {assistants.NAMES} was found for {access.project}; "
            "go to the folder in which you ran the assistant, or name a file or a session id"
        )
    if _RECENT.fullmatch(source):
        raise InputError(f"{source} names several sessions, and one is needed here; give its file or its id")
    if stored := trace_file(source):
        return stored
    path = access.check(source)
    if source and os.path.exists(find.file_of(path)):
        return path
    if re.fullmatch(r"[\w-]+", source) and (session := find.session_by_id(source)) and access.permits(session):
        return session
    hint = f"; did you mean {similar}?" if (similar := _similar_name(path, access)) else ""
    raise InputError(f"no file, session or stored trace is called {shorten(source, 300)!r}{hint}")


def with_recent(names: Iterable[Path | str], access: Access) -> list[str]:
    """The names, with each such as `latest:10` replaced by the project's ten newest sessions."""
    found: list[Path | str] = []
    for name in map(str, names):
        if match := _RECENT.fullmatch(name):
            locate("latest", access)  # for its error, if there is none
            found += map(access.check, find.project_sessions(access.project)[: int(match[1])])
        else:
            found.append(name)
    return list(map(str, found))


def protect_traces(outputs: Iterable[Path]) -> None:
    """Refuse to write a report over a recorded run, which may have been named by its id or its folder."""
    for path in filter(os.path.isfile, outputs):
        try:
            is_trace = bool(large_session(str(path.absolute()), Access()) or readers.read_file(path))
        except RtoError:
            continue
        if is_trace:
            raise InputError(f"{path} is a trace; choose another name for the output")


def is_several(source: str, access: Access) -> bool:
    return bool(_RECENT.fullmatch(source)) or is_folder(source, access)


def trace_file(trace_id: str) -> Path | None:
    try:
        path = store.stored_path("traces", trace_id)
    except InputError:
        return None
    return path if path.is_file() else None


def expand(source: str, access: Access) -> list[str]:
    """A folder stands for the trace files in it, and `latest:10` for ten sessions."""
    if source == "-" or not is_folder(source, access):
        return with_recent([source], access)
    if files := [str(path) for path in find.trace_files([access.check(source)])]:
        return files
    raise InputError(f"{source} holds no trace files")


def is_folder(source: str, access: Access) -> bool:
    return source not in ("", "latest") and access.permits(source) and os.path.isdir(access.check(source))


def is_task(source: str, access: Access) -> bool:
    """Whether this is a sentence. Running it costs money, so whatever could be a mistyped path is not one."""
    text = source.strip()
    if _PATH_START.match(text) or not access.permits(text):
        return False
    path = access.check(text)
    if os.path.exists(path) or _similar_name(path, access):
        return False
    if (suffix := re.search(r"\.(\w{1,8})(#\d+)?$", text)) and get_close_matches(suffix[1].lower(), _TRACE_SUFFIXES):
        return False
    words = re.split(r"[/\\]", text)[0].split()
    if text.endswith(_SENTENCE_ENDS) and (len(words) > 1 or re.search(_UNSPACED_SCRIPT, text)):
        return True
    if "/" in text or "\\" in text:
        return len(words) > 3
    return len(words) > 2 or (len(words) == 2 and words[0].istitle() and words[1].isalpha() and words[1].islower())


def large_session(source: str, access: Access) -> Follower | None:
    if source == "-" or split_run(source, access)[1] is not None:
        return None
    path = locate(source, access)
    large = path.is_file() and path.stat().st_size > STREAMED_BYTES and Follower.supports(path)
    return Follower(path, access.permits) if large else None


def streamed(follower: Follower, consume: Callable[[Iterator[Step]], T]) -> Iterator[T]:
    """What `consume` makes of each run's steps. It is called again for a run that turns out to have been rewound."""
    more = True

    def steps() -> Iterator[Step]:
        nonlocal more
        try:
            yield from follower.poll(final=True)
            more = False
        except RunEnded:
            return

    while more:
        with suppress(Restart):
            yield consume(steps())


def only(runs: Iterable[T], source: str) -> T:
    first, *others = runs
    if others:
        raise InputError(f"{source} holds {len(others) + 1} runs; pick one, as in {source}#1")
    return first


def split_run(source: str, access: Access) -> tuple[str, int | None]:
    match = re.fullmatch(r"(.+)#(\d{1,9})", source, re.DOTALL)
    return (match[1], int(match[2])) if match and not os.path.exists(access.check(source)) else (source, None)


def _similar_name(path: Path, access: Access) -> str:
    try:
        names = [entry.name for entry in path.parent.iterdir()] if access.permits(path.parent) else []
    except (OSError, ValueError):
        return ""
    return next(iter(get_close_matches(path.name[:255], names[:5000], n=1, cutoff=0.85)), "")
