"""Finds the sessions that Claude Code, Codex and Gemini CLI keep on disk, and the trace files in a folder."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from rto_mcp.core.assistants import claude_folder, codex_folder, gemini_folder
from rto_mcp.core.errors import InputError
from rto_mcp.readers import streams
from rto_mcp.readers.formats.codex import threads
from rto_mcp.readers.values import dig, loads, string

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".eval")
_SKIPPED_FOLDERS = frozenset({".git", ".venv", "__pycache__", "node_modules", "tool-results"})
_OBJECTS = re.compile(rb'(?:\xef\xbb\xbf)?[\s\[]*\{\s*"')
_SLUG_LENGTH = 200
_SHORTEST_PREFIX = 4
_HEAD = 1000  # lines of a session that are searched for a field


def project_sessions(folder: Path | str) -> list[Path]:
    """The sessions that were started in a folder, newest first."""
    names = {str(Path(folder).absolute()), str(Path(folder).resolve())}
    claude = (path for name in names for path in _claude_sessions(name))
    codex = (path for path in _codex_sessions() if _field(path, "payload", "cwd", lines=1) in names)
    gemini = (path for path in _gemini_sessions() if _is_gemini_project(path.parent.parent, names))
    return _newest_first({*claude, *codex, *gemini})


def all_sessions() -> list[Path]:
    """The sessions of every project, newest first."""
    return _newest_first([*_claude_sessions(), *_codex_sessions(), *_gemini_sessions()])


def session_by_id(id: str) -> Path | None:
    """The session with this id, or the only one whose id begins so."""
    if len(id) < _SHORTEST_PREFIX or not re.fullmatch(r"[\w-]+", id):
        return None
    found = [(path.stem, path) for path in _claude_sessions()]
    found += [(threads.thread_id(path), path) for path in _codex_threads()]
    found += [(_gemini_id(path), path) for path in _gemini_sessions() if f"-{id[:8]}" in path.name]
    matches = [pair for pair in found if pair[0] == id] or [pair for pair in found if pair[0].startswith(id)]
    if len(ids := sorted({name for name, _ in matches})) > 1:
        raise InputError(f"{len(ids)} session ids begin with {id}, such as {ids[0]} and {ids[1]}; give more of the id")
    return next(iter(_newest_first(path for _, path in matches)), None)


def trace_files(paths: Iterable[Path | str]) -> Iterator[Path]:
    """Each file once, with folders walked for files that may be traces.

    A subagent's file is left out of a walk when its parent session includes it. Only the files that are named or
    linked to are remembered, so a walk takes the same memory for any number of files.
    """
    threads.reverts.cache_clear()
    walked: set[Path] = set()
    seen: set[Path] = set()
    for given in map(Path, paths):
        root = {_real(given)} if os.path.isdir(given) else set()  # noqa: PTH112 - false for a name too long
        for path in _walk(given) if root else [given]:
            real, is_alias = _real(path), not root or path.is_symlink()
            if real in seen or _is_met(real, walked) or (is_alias and _is_met(real, root)):
                continue
            if is_alias:
                seen.add(real)
            yield path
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
    return not is_aside and os.path.isfile(path) and _may_be_trace(path)  # noqa: PTH113 - false for a name too long


def _has_gemini_parent(path: Path, root: Path) -> bool:
    chats, parent = path.parent.parent, glob.escape(path.parent.name[:8])
    return chats.is_relative_to(root) and any(chats.glob(f"session-*-{parent}.json*"))


def _may_be_trace(path: Path) -> bool:
    """By its name or, failing that, because it begins as JSON objects do."""
    if path.name.lower().removesuffix(".gz").removesuffix(".zst").endswith(_SUFFIXES):
        return True
    try:
        with streams.opened(path) as file:
            return bool(_OBJECTS.match(streams.peek(file)))
    except InputError:
        return False


def _is_included(agent: Path, root: Path) -> bool:
    """Whether this is a subagent's description, or a transcript that a session under `root` refers to."""
    if agent.name.endswith(".meta.json"):
        return True
    if agent.parent.name == "subagents":
        parent = agent.parent.parent.parent / f"{agent.parent.parent.name}.jsonl"
    else:
        parent = agent.parent / f"{Path(_field(agent, 'sessionId')).name}.jsonl"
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


def _claude_sessions(project: str | None = None) -> Iterator[Path]:
    slug = "*" if project is None else _slug(project)
    for path in (claude_folder() / "projects").glob(f"{slug}/*.jsonl"):
        if not path.name.startswith("agent-") and (project is None or _is_claude_project(path, project)):
            yield path


def _is_claude_project(session: Path, project: str) -> bool:
    """Folders can share a slug, as a-b and a/b do. A file with no conversation belongs to none."""
    if cwd := _field(session, "cwd"):
        return cwd == project or _slug(cwd) != _slug(project)
    return bool(_field(session, "message", "role"))


def _slug(folder: str) -> str:
    """A pattern for the name under which Claude Code files a project. It counts characters as UTF-16 does."""
    slug = re.sub(r"[^A-Za-z0-9]", lambda match: "-" if ord(match[0]) <= 0xFFFF else "--", folder)
    return slug if len(slug) <= _SLUG_LENGTH else f"{slug[:_SLUG_LENGTH]}*"


def _codex_sessions() -> Iterator[Path]:
    """Not those of subagents and of the approval reviewer."""
    return (path for path in _codex_threads() if not threads.is_subagent(threads.header_of(path)))


def _codex_threads() -> list[Path]:
    folders = (codex_folder() / name for name in ("sessions", "archived_sessions"))
    return threads.live(path for folder in folders for path in folder.rglob("rollout-*.jsonl*"))


def _gemini_sessions() -> Iterator[Path]:
    """A session that was resumed after the change to JSON Lines exists in both forms."""
    for path in (gemini_folder() / "tmp").glob("*/chats/session-*.json*"):
        if path.suffix == ".jsonl" or (path.suffix == ".json" and not path.with_suffix(".jsonl").exists()):
            yield path


def _is_gemini_project(folder: Path, names: set[str]) -> bool:
    """The folder is named by a hash of the project's path or, in newer versions, holds that path in a file."""
    from hashlib import sha256

    try:
        return (folder / ".project_root").read_text(encoding="utf-8", errors="replace").strip() in names
    except OSError:
        return folder.name in {sha256(os.fsencode(name)).hexdigest() for name in names}


def _gemini_id(path: Path) -> str:
    try:
        with streams.opened(path) as file:
            match = re.search(rb'"sessionId":\s*"([\w-]+)"', streams.peek(file))
    except InputError:
        return ""
    return match[1].decode() if match else ""


def _field(path: Path, *keys: str, lines: int = _HEAD) -> str:
    """A field of the first record that has it."""
    try:
        with streams.opened(path) as file:
            for line in islice(streams.lines(streams.as_utf8(file)), lines):
                with suppress(ValueError):
                    if keys[-1].encode() in line and (value := string(dig(loads(line), *keys))):
                        return value
    except InputError:
        pass
    return ""


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    dated = []
    for path in paths:
        try:
            status = path.stat()
        except OSError:
            continue
        if status.st_size:
            dated.append((status.st_mtime, path))
    return [path for _, path in sorted(dated, reverse=True)]
