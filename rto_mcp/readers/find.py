"""Finds the sessions that assistants keep on disk, and the trace files in a folder."""

# ruff: noqa: PTH110, PTH112, PTH113  (the methods of Path raise on a name that is too long)
import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import decode
from rto_mcp.readers import stores, streams
from rto_mcp.readers.formats.codex import threads
from rto_mcp.readers.registry import text_reader

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".eval", ".binpb")
_SKIPPED_FOLDERS = frozenset({".git", ".venv", "__pycache__", "node_modules", "tool-results"})
_OBJECTS = re.compile(r'[\s\[]*\{\s*"')
_SHORTEST_PREFIX = 4
_ROW_BYTES = 2000


def project_sessions(folder: Path | str) -> list[Path]:
    """The sessions that were started in a folder, newest first."""
    return _newest_first(stores.sessions({str(Path(folder).absolute()), str(Path(folder).resolve())}))


def all_sessions() -> list[Path]:
    """The sessions of every project, newest first."""
    return _newest_first(stores.sessions())


def session_by_id(id: str) -> Path | None:
    """The session with this id, or the only one whose id begins so."""
    if len(id) < _SHORTEST_PREFIX or not re.fullmatch(r"[\w-]+", id):
        return None
    found = [session for session in stores.with_ids() if session.id.startswith(id)]
    matches = [session for session in found if session.id == id] or found
    if len(ids := sorted({session.id for session in matches})) > 1:
        raise InputError(f"{len(ids)} session ids begin with {id}, such as {ids[0]} and {ids[1]}; give more of the id")
    return next(iter(_newest_first(matches)), None)


def file_of(session: Path | str) -> Path:
    """The file that holds a session: its own or, for a path such as `opencode.db/ID`, the database."""
    path = Path(session)
    return path.parent if streams.is_database(path.parent) else path


def stamp(session: Path) -> tuple[str, int]:
    """A text that changes when a session or one of its subagents does, and about how many bytes they take."""
    if file_of(session) != session:
        from rto_mcp.readers.formats.opencode.store import changes

        with suppress(InputError):
            if changed := changes(session):
                return f"{changed[0]}:{changed[1]}", changed[0] * _ROW_BYTES
        return "", 0
    states = []
    with suppress(OSError, ValueError):
        states.append(session.stat())
        folder = session.parent if session.parent.name == session.stem else session.with_suffix("")
        children = {*folder.glob("*.jsonl"), *folder.glob("subagents/**/*.jsonl")} - {session}
        states += [child.stat() for child in sorted(children)]
    text = " ".join(f"{state.st_size}:{state.st_mtime_ns}:{state.st_ctime_ns}" for state in states)
    return text, sum(state.st_size for state in states)


def trace_files(paths: Iterable[Path | str]) -> Iterator[Path]:
    """Each file once, with folders walked for files that may be traces.

    A subagent's file is left out of a walk when its parent session includes it. Only the files that are named or
    linked to are remembered, so a walk takes the same memory for any number of files.
    """
    threads.reverts.cache_clear()
    walked: set[Path] = set()
    seen: set[Path] = set()
    for given in map(Path, paths):
        root = {_real(given)} if os.path.isdir(given) else set()
        for path in _walk(given) if root else [given]:
            real, is_alias = _real(path), not root or path.is_symlink()
            if real in seen or _is_met(real, walked) or (is_alias and _is_met(real, root)):
                continue
            if is_alias:
                seen.add(real)
            yield from _with_sessions(path)
        walked |= root


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _walk(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        yield from (path for name in sorted(names) if _is_listed(path := Path(folder, name), root))


def _is_met(path: Path, roots: set[Path]) -> bool:
    """Whether the walk of one of these folders gives this file."""
    for folder in path.parents if roots else ():
        if folder in roots and _is_listed(path, folder):
            return True
        if folder.name in _SKIPPED_FOLDERS:
            break
    return False


def _is_listed(path: Path, root: Path) -> bool:
    is_aside = path.name == "sessions-index.json" or (path.name.startswith("agent-") and _is_included(path, root))
    is_aside = is_aside or (path.name.startswith("rollout-") and threads.is_part_of_another(path, root))
    is_aside = is_aside or (path.parent.parent.name == "chats" and _has_gemini_parent(path, root))
    is_aside = is_aside or (".cont-" in path.name and _is_continuation(path))
    return not (is_aside or _is_subagent(path, root)) and os.path.isfile(path) and _may_be_trace(path)


def _is_continuation(path: Path) -> bool:
    """Harbor goes on from trajectory.json in trajectory.cont-1.json, which is read with it."""
    return path.with_name(f"{path.name.partition('.cont-')[0] or '-'}.json").is_file()


def _has_gemini_parent(path: Path, root: Path) -> bool:
    chats, parent = path.parent.parent, glob.escape(path.parent.name[:8])
    return chats.is_relative_to(root) and any(chats.glob(f"session-*-{parent}.json*"))


def _may_be_trace(path: Path) -> bool:
    """By its name or, failing that, because it begins as JSON objects or a known kind of Markdown do."""
    if path.match("opencode*.db") or path.name.lower().removesuffix(".gz").removesuffix(".zst").endswith(_SUFFIXES):
        return True
    try:
        with streams.opened(path) as file:
            start = decode(streams.peek(file))
            return bool(_OBJECTS.match(start) or text_reader(start.encode()))
    except InputError:
        return False


def _is_included(agent: Path, root: Path) -> bool:
    """Whether this is a subagent's description, or a transcript that a session under `root` refers to."""
    if agent.name.endswith(".meta.json"):
        return True
    if agent.parent.name == "subagents":
        parent = agent.parent.parent.parent / f"{agent.parent.parent.name}.jsonl"
    else:
        parent = agent.parent / f"{Path(stores.field(agent, 'sessionId')).name}.jsonl"
    if not parent.is_relative_to(root) or parent == agent:
        return False
    if agent.with_suffix(".meta.json").exists() and parent.exists():
        return True
    id = agent.stem.removeprefix("agent-").encode(errors="replace")
    try:
        with streams.opened(parent) as file:
            return any(id in line and b'"tool_result"' in line for line in streams.lines(file))
    except InputError:
        return False


def _is_subagent(path: Path, root: Path) -> bool:
    """Whether this is the file of a subagent of Cursor or Oh My Pi, whose session is under `root`."""
    if path.parent.name == "subagents":
        session = path.parent.parent / f"{path.parent.parent.name}.jsonl"
        return session.is_relative_to(root) and session.exists()
    session = Path(f"{path.parent}.jsonl")
    return session.is_relative_to(root) and os.path.exists(session) and bool(stores.field(path, "task", lines=10))


def _with_sessions(path: Path) -> list[Path]:
    """A database stands for its sessions, so that each is read alone. If it cannot be listed, reading it says why."""
    if path.suffix != ".db" or not streams.is_database(path):
        return [path]
    from rto_mcp.readers.formats.opencode.store import sessions_in

    try:
        return [session.path for session in sessions_in(path)]
    except InputError:
        return [path]


def _newest_first(sessions: Iterable[stores.StoredSession]) -> list[Path]:
    dated = set()
    for _, path, updated in sessions:
        with suppress(OSError):
            if updated is not None or (status := path.stat()).st_size:
                dated.add((status.st_mtime if updated is None else updated, path))
    return [path for _, path in sorted(dated, reverse=True)]
