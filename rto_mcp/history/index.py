"""The SQLite index: what is known of each file, so that it is read only once.

A file's traces are replaced in one transaction, so a scan that is killed leaves whole files or nothing, and two
scans at once write the same rows. Which files a scan covers is kept in temporary tables of its own connection.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from rto_mcp.core import store
from rto_mcp.core.errors import StoreError
from rto_mcp.history.digest import Entry
from rto_mcp.history.projects import project_of
from rto_mcp.readers import find

VERSION = 1
PATIENCE = 120
"""Seconds to wait for another process to finish writing."""

_SCHEMA = Path(__file__).with_name("index.sql")
_COLUMNS = ("error", "source", "origin", "cwd", "project", "model", "started", "size", "instructions", "digest", "row")
_CONTENT = (
    f"SELECT {', '.join(f'CAST({name} AS BLOB)' for name in _COLUMNS)}"
    " FROM files LEFT JOIN traces ON file = files.id WHERE files.id = ? ORDER BY traces.id"
)


class DamagedIndex(StoreError):
    """The index has been deleted, so the next scan builds it again."""


class FileReading(NamedTuple):
    """What came of reading one file. With no stamp, it is read again by the next scan."""

    path: str
    stamp: str
    entries: list[Entry]
    error: str = ""


class Known(NamedTuple):
    stamp: str
    folders: list[str]


class Index:
    """`setup` names the options that change an analysis; each setup has its own rows."""

    def __init__(self, db: sqlite3.Connection, setup: str) -> None:
        self.db, self.setup = db, setup
        db.execute("CREATE TEMP TABLE chosen (path BLOB PRIMARY KEY, waiting, stamp, size) WITHOUT ROWID")

    def known(self, path: str) -> Known | None:
        """None too if its rows are not as they were written, so that what was damaged is built again."""
        query = "SELECT id, CAST(stamp AS BLOB) FROM files WHERE path = ? AND setup = ?"
        if not (file := self.db.execute(query, (os.fsencode(path), self.setup)).fetchone()):
            return None
        stamp, _, checksum = (file[1] or b"").decode(errors="replace").rpartition("#")
        if checksum != self._checksum(file[0]):
            return None
        return Known(
            stamp, [cwd for (cwd,) in self.db.execute("SELECT cwd FROM traces WHERE file = ?", file[:1]) if cwd]
        )

    def _checksum(self, file: int | None) -> str:
        checksum = 0
        for cells in self.db.execute(_CONTENT, (file,)):
            checksum = zlib.crc32(b"\0".join(cell or b"" for cell in cells), checksum)
        return f"{checksum:08x}"

    def choose(self, path: str, waiting: bool, stamp: str, size: int) -> None:
        """Make a file part of this scan."""
        self.db.execute("INSERT OR IGNORE INTO chosen VALUES (?, ?, ?, ?)", (os.fsencode(path), waiting, stamp, size))

    def counts(self) -> tuple[int, int, int]:
        """The files chosen, those of them that wait to be read, and their bytes."""
        files, waiting, size = self.db.execute(
            "SELECT count(), total(waiting), total(waiting * size) FROM chosen"
        ).fetchone()
        return files, int(waiting), int(size)

    def folders(self) -> list[str]:
        """Those in which the chosen files' agents worked."""
        query = (
            "SELECT DISTINCT cwd FROM chosen CROSS JOIN files ON files.path = chosen.path AND setup = ?"
            " CROSS JOIN traces ON file = files.id ORDER BY cwd"
        )
        return [cwd for (cwd,) in self.db.execute(query, (self.setup,))]

    def waiting(self) -> Iterator[tuple[str, str, int]]:
        """The path, stamp and size of each file to read. No query stays open, as it would hold back writes."""
        last = b""
        query = "SELECT path, stamp, size FROM chosen WHERE waiting AND path > ? ORDER BY path LIMIT 500"
        while page := self.db.execute(query, (last,)).fetchall():
            yield from ((os.fsdecode(path), stamp, size) for path, stamp, size in page)
            last = page[-1][0]

    def save(self, outcomes: Iterable[FileReading]) -> None:
        with self.transaction("IMMEDIATE"):
            for outcome in outcomes:
                key = (os.fsencode(outcome.path), self.setup)
                self.db.execute("DELETE FROM files WHERE path = ? AND setup = ?", key)
                file = self.db.execute(
                    "INSERT INTO files VALUES (NULL, ?, ?, ?, ?)", (*key, outcome.stamp, outcome.error)
                ).lastrowid
                for entry in outcome.entries:
                    self._add(file, entry)
                self.db.execute("UPDATE files SET stamp = stamp || '#' || ? WHERE id = ?", (self._checksum(file), file))

    def _add(self, file: int | None, entry: Entry) -> None:
        trace = self.db.execute(
            "INSERT INTO traces VALUES (NULL, :file, :source, :origin, :cwd, :project, :model, :started, :size,"
            " :instructions, :digest, :row)",
            {**entry._asdict(), "file": file, "project": project_of(entry.cwd)},
        ).lastrowid
        self.db.executemany("INSERT OR IGNORE INTO anchors VALUES (?, ?)", ((trace, id_) for id_ in entry.anchors))

    def forget_deleted(self) -> None:
        """Drop what is known of files that are gone from the folders which this scan covers."""
        self.db.create_function("gone", 1, lambda path: not find.stamp(Path(os.fsdecode(path)))[0])
        gone = self.db.execute(
            "SELECT id FROM files WHERE path BETWEEN :first AND :last AND path NOT IN (SELECT path FROM chosen)"
            " AND gone(path)",
            self._span(),
        ).fetchall()
        if gone:
            with self.transaction("IMMEDIATE"):
                self.db.executemany("DELETE FROM files WHERE id = ?", gone)

    def _span(self) -> dict[str, bytes]:
        first, last = self.db.execute("SELECT min(path), max(path) FROM chosen").fetchone()
        folder = os.fsencode(Path(os.fsdecode(first or b"")).parent), os.fsencode(Path(os.fsdecode(last or b"")).parent)
        return {"first": folder[0] + os.sep.encode(), "last": folder[1] + os.sep.encode() + b"\xff"}

    @contextmanager
    def transaction(self, mode: str = "DEFERRED") -> Iterator[None]:
        self.db.execute(f"BEGIN {mode}")
        with self.db:
            yield


def index_path() -> Path:
    return store.data_folder() / "index.sqlite"


@contextmanager
def open_index(setup: str) -> Iterator[Index]:
    path = index_path()
    try:
        store.make_folder(path.parent)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its journal files the same mode
    except OSError as error:
        raise StoreError(f"cannot create {path}: {error.strerror}; set RTO_HOME to a writable folder") from error
    try:
        with closing(sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)) as db:
            _prepare(db, path)
            yield Index(db, setup)
    except sqlite3.DatabaseError as error:
        if not (remedy := _remedy(error)) and _deleted(path):
            raise DamagedIndex(f"the index {path} was damaged ({error}), and is built anew") from error
        remedy = remedy or "delete it, and the next scan builds it again"
        raise StoreError(f"cannot use the index {path}: {error}; {remedy}") from error


def _deleted(path: Path) -> bool:
    """Nothing is lost: every row is made from a file that is still there."""
    try:
        for suffix in ("-wal", "-shm", ""):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    except OSError:
        return False
    return True


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise StoreError(f"{path} was made by a newer rto (format {version}); upgrade rto, or set another RTO_HOME")
    _write_ahead(db)
    db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA temp_store = FILE")
    if version < VERSION:
        schema = _SCHEMA.read_text(encoding="utf-8")
        db.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {VERSION}; COMMIT")


def _write_ahead(db: sqlite3.Connection) -> None:
    """This one statement does not wait for a lock by itself, and two first scans can meet at it."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _remedy(error: sqlite3.DatabaseError) -> str:
    """Empty if the fault lies in the file."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "free some space or set RTO_HOME to another disk, then scan again: finished files are kept"
    if name.startswith("SQLITE_BUSY"):
        return "another process holds it; try again when that has ended"
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return "set RTO_HOME to a writable folder"
    return ""


Outcome = FileReading  # its name in 0.1.0
