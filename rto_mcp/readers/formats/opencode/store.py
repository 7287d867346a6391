"""OpenCode's SQLite database, which is only ever read. One session in it has the path `opencode.db/ID`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import MAX_COMPANION_DEPTH, Source
from rto_mcp.readers.formats.opencode.session import read_session
from rto_mcp.readers.limits import MAX_LINE
from rto_mcp.readers.values import Object, integer, loads, mapping, parsed, string


class _Layout(NamedTuple):
    """The tables of one version, and how their rows are ordered."""

    sessions: str
    messages: str
    parts: str
    message_order: str
    part_order: str


# A session that was migrated is in both, and goes on in the first.
_VERSION_2 = _Layout("session_v2", "session_message", "session_part", "seq", "ordinal")
_VERSION_1 = _Layout("session", "message", "part", "time_created, id", "id")


class Listed(NamedTuple):
    path: Path
    cwd: str
    updated: float


def sessions_in(database: Path) -> list[Listed]:
    """The sessions that have messages and are no subagent's, oldest first."""
    with _opened(database) as store:
        return [Listed(database / id, cwd, updated) for id, (cwd, updated) in store.listed().items()]


def changes(session: Path) -> tuple[int, int] | None:
    """How many rows a session and its subagents have, and when one last changed. None if there is no such session."""
    with _opened(session.parent) as store:
        return store.changes(session.name)


def read_store(path: Path) -> list[Trace]:
    """All the sessions of a database, or the one that the path names."""
    database, id = (path.parent, path.name) if path.parent.is_file() else (path, "")
    with _opened(database) as store:
        traces = [trace for one in ([id] if id else store.listed()) if (trace := store.read(one))]
    if not traces:
        raise InputError("the database holds no such session" if id else "the database holds no sessions")
    return traces


@contextmanager
def _opened(database: Path) -> Iterator["_Store"]:
    """With no log beside it nobody is writing, and `immutable` keeps SQLite from making files of its own there."""
    real = database.resolve()
    mode = "mode=ro" if Path(f"{real}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{real.as_uri()}?{mode}", uri=True)) as connection:
            yield _Store(connection, database)
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"the database cannot be read ({error}); give the output of `opencode export`") from error


class _Store:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_LINE)
        connection.execute("BEGIN")  # one view of a database that may be in use
        self._query, self._path = connection.execute, path
        # A view could stand for any query, even one without end.
        self._tables = {row[0] for row in self._query("SELECT name FROM sqlite_master WHERE type = 'table'")}
        self._layouts = [one for one in (_VERSION_2, _VERSION_1) if {one.sessions, one.messages} <= self._tables]
        if not self._layouts:
            raise InputError("the file is a SQLite database, but not OpenCode's")
        self._joined: set[str] = set()

    def listed(self) -> dict[str, tuple[str, float]]:
        found = {}
        for layout in reversed(self._layouts):
            for id, cwd, updated in self._query(
                f"SELECT id, directory, time_updated FROM {layout.sessions} AS s WHERE parent_id IS NULL"
                f" AND EXISTS (SELECT 1 FROM {layout.messages} WHERE session_id = s.id) ORDER BY time_created"
            ):
                if string(id).replace("_", "").isalnum():  # it becomes part of a path
                    found[string(id)] = string(cwd), (integer(updated) or 0) / 1000
        return found

    def changes(self, id: str) -> tuple[int, int] | None:
        if not (found := self._find(id)):
            return None
        layout, rows, latest = found[0], 0, integer(found[1].get("time_updated")) or 0
        for table in self._tables & {layout.messages, layout.parts}:
            [(number, changed)] = self._query(
                f"SELECT count(*), max(time_updated) FROM {table}"
                f" WHERE session_id IN (SELECT id FROM {layout.sessions} WHERE id = ?1 OR parent_id = ?1)",
                [id],
            )
            rows, latest = rows + number, max(latest, integer(changed) or 0)
        return rows, latest

    def read(self, id: str, depth: int = 0) -> Trace | None:
        """A subagent that is resumed by later calls belongs to the first of them."""
        if not depth:
            self._joined.clear()
        if id in self._joined or depth > MAX_COMPANION_DEPTH or not (found := self._find(id)):
            return None
        self._joined.add(id)
        layout, row = found
        info = {**row, "parentID": row.get("parent_id"), "revert": parsed(row.get("revert"))}
        source = Source(str(self._path / id))
        return read_session(info, self._messages(layout, id), source, lambda child: self.read(child, depth + 1))

    def _find(self, id: str) -> tuple[_Layout, Object] | None:
        for layout in self._layouts:
            if row := self._query(f"SELECT * FROM {layout.sessions} WHERE id = ?", [id]).fetchone():
                return layout, dict(row)
        return None

    def _messages(self, layout: _Layout, id: str) -> Iterator[Object]:
        """In the shape of an export."""
        parts_of = f"SELECT * FROM {layout.parts} WHERE message_id = ? ORDER BY {layout.part_order}"
        for row in self._query(
            f"SELECT * FROM {layout.messages} WHERE session_id = ? ORDER BY {layout.message_order}", [id]
        ):
            message = _record(row)
            parts = self._query(parts_of, [message.get("id")]) if layout.parts in self._tables else ()
            yield {"info": message, "parts": [*map(_record, parts)] or message.get("content")}


def _record(row: sqlite3.Row) -> Object:
    """The JSON in a row, with the id and the type that have columns of their own."""
    fields = dict(row)
    data = fields.get("data")
    try:
        record = mapping(loads(data if isinstance(data, bytes) else string(data).encode()))
    except ValueError:
        return {"type": "damaged"}
    return record | {key: string(fields[key]) for key in ("id", "type") if key in fields}
