"""Where each assistant keeps its sessions, and how it tells their ids and projects."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from rto_mcp.core import assistants
from rto_mcp.core.errors import InputError
from rto_mcp.readers import streams
from rto_mcp.readers.formats.codex import threads
from rto_mcp.readers.values import dig, loads, string

_SLUG_LENGTH = 200
_SLUG_START = re.compile(r"-|[A-Za-z]--")
_HEAD = 1000  # lines of a session that are searched for a field


class StoredSession(NamedTuple):
    id: str
    path: Path
    updated: float | None = None
    """Given where the session has no file of its own to tell it."""


Projects = set[str] | None
"""The spellings of the folder whose sessions are wanted. None stands for every folder."""


def sessions(projects: Projects = None) -> Iterator[StoredSession]:
    """Those that a user began."""
    return (session for store in (_codex, *_OTHERS) for session in store(projects))


def with_ids() -> Iterator[StoredSession]:
    """All that an id can name, which the subagents of Codex can too."""
    return chain(_codex_threads(), *(store(None) for store in _OTHERS))


def field(path: Path, *keys: str, lines: int = _HEAD) -> str:
    """A field of the first record that has it."""
    with suppress(InputError), streams.opened(path) as file:
        for line in islice(streams.lines(streams.as_utf8(file)), lines):
            with suppress(ValueError):
                if keys[-1].encode() in line and (value := string(dig(loads(line), *keys))):
                    return value
    return ""


def _claude_code(projects: Projects) -> Iterator[StoredSession]:
    """A project's folder is named by its slug, or by `CLAUDE_CODE_PROJECT_DIR_NAME`, which rto may not be given."""
    slugs = {_slug(project) for project in projects or ()}
    for folder in (assistants.claude_folder() / "projects").glob("*"):
        is_theirs = _slug(folder.name) in slugs
        if projects is None or is_theirs or not _SLUG_START.match(folder.name):
            for path in folder.glob("*.jsonl"):
                if not path.name.startswith("agent-") and (projects is None or _was_in(path, projects, is_theirs)):
                    yield StoredSession(path.stem, path)


def _was_in(session: Path, projects: set[str], has_their_slug: bool) -> bool:
    """Folders can share a slug, as a-b and a/b do. A file with no conversation belongs to none."""
    if cwd := field(session, "cwd"):
        return cwd in projects or (has_their_slug and _slug(cwd) not in map(_slug, projects))
    return has_their_slug and bool(field(session, "message", "role"))


def _slug(folder: str) -> str:
    """A project's folder in Claude Code, less the hash that ends a long name. It counts characters as UTF-16 does."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: "-" if ord(match[0]) <= 0xFFFF else "--", folder)[:_SLUG_LENGTH]


def _codex(projects: Projects) -> Iterator[StoredSession]:
    """Not the threads of subagents and of the approval reviewer."""
    for session in _codex_threads():
        header = threads.header_of(session.path)
        if not threads.is_subagent(header) and (projects is None or string(header.get("cwd")) in projects):
            yield session


def _codex_threads() -> Iterator[StoredSession]:
    folders = (assistants.codex_folder() / name for name in ("sessions", "archived_sessions"))
    for path in threads.live(path for folder in folders for path in folder.rglob("rollout-*.jsonl*")):
        yield StoredSession(threads.thread_id(path), path)


def _gemini(projects: Projects) -> Iterator[StoredSession]:
    """A session that was resumed after the change to JSON Lines exists in both forms."""
    for folder in (assistants.gemini_folder() / "tmp").glob("*"):
        if projects is None or _is_gemini_project(folder, projects):
            for path in folder.glob("chats/session-*.json*"):
                if path.suffix == ".jsonl" or (path.suffix == ".json" and not path.with_suffix(".jsonl").exists()):
                    yield StoredSession(_gemini_id(path), path)


def _is_gemini_project(folder: Path, projects: set[str]) -> bool:
    """The folder is named by a hash of the project's path or, in newer versions, holds that path in a file."""
    from hashlib import sha256

    try:
        return (folder / ".project_root").read_text(encoding="utf-8", errors="replace").strip() in projects
    except OSError:
        return folder.name in {sha256(os.fsencode(project)).hexdigest() for project in projects}


def _gemini_id(path: Path) -> str:
    with suppress(InputError), streams.opened(path) as file:
        if match := re.search(rb'"sessionId":\s*"([\w-]+)"', streams.peek(file)):
            return match[1].decode()
    return ""


def _opencode(projects: Projects) -> Iterator[StoredSession]:
    """A database that cannot be read must not hide the sessions of other assistants. A scan of all names its fault."""
    for database in filter(streams.is_database, assistants.opencode_databases()):
        from rto_mcp.readers.formats.opencode.store import sessions_in

        try:
            listed = sessions_in(database)
        except InputError:
            yield from [StoredSession("", database)] if projects is None else []
            continue
        for path, cwd, updated in listed:
            if projects is None or cwd in projects or str(Path(cwd)) in projects:
                yield StoredSession(path.name, path, updated)


def _copilot(projects: Projects) -> Iterator[StoredSession]:
    folder = assistants.copilot_folder() / "session-state"
    for path in (*folder.glob("*/events.jsonl"), *folder.glob("*.jsonl")):
        if projects is None or field(path, "data", "context", "cwd", lines=1) in projects:
            yield StoredSession(path.stem if path.parent == folder else path.parent.name, path)


def _cursor(projects: Projects) -> Iterator[StoredSession]:
    """Only the name of its folder tells a session's project, so those that differ in punctuation alone share theirs."""

    def words(name: str) -> tuple[str, ...]:
        return tuple(re.findall(r"[^\W_]+", name.lower()))

    for folder in (assistants.cursor_folder() / "projects").glob("*"):
        if projects is None or words(folder.name) in map(words, projects):
            for path in (*folder.glob("agent-transcripts/*/*.jsonl"), *folder.glob("agent-transcripts/*.jsonl")):
                yield StoredSession(path.stem, path)


def _pi(projects: Projects) -> Iterator[StoredSession]:
    """Oh My Pi puts a line for the title before the header."""
    for folder, pattern in assistants.pi_session_folders().items():
        for path in folder.glob(pattern):
            if projects is None or field(path, "cwd", lines=2) in projects:
                yield StoredSession(path.stem.partition("_")[2], path)


_OTHERS = (_claude_code, _gemini, _opencode, _copilot, _cursor, _pi)
