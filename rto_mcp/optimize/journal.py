"""What a run has paid for, kept as it arrives. A resumed run starts over, and finds its answers here."""

import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rto_mcp.core import store
from rto_mcp.core.errors import DamagedError, InputError, StoreError
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redacted
from rto_mcp.core.spending import Cost
from rto_mcp.llm.base import Reply
from rto_mcp.llm.budget import Budget
from rto_mcp.optimize.scoring import Run

COLLECTION = "optimizations"


class JournalEntry(Data):
    run: Run | None = None
    reply: Reply | None = None
    """The rewriter's."""
    spent: Cost | None = None
    """All that the run had cost when this was written."""


class Journal:
    """With no folder, it is a cache in memory. With one, it also keeps what `budget` spends, attempt by attempt."""

    def __init__(self, budget: Budget, folder: Path | None = None) -> None:
        self.budget, self.folder = budget, folder
        self.run_id = folder.name if folder else ""
        files = folder.glob("journal/*.json") if folder else ()
        self.entries: dict[str, JournalEntry] = {}
        self.damaged: list[str] = []
        """Why each entry that was passed over could not be read. Its work is done again."""
        for path in files:
            try:
                self.entries[path.stem] = store.load(path, "journal entry", JournalEntry)
            except DamagedError as error:
                self.damaged.append(str(error))
        costs = [entry.spent for entry in self.entries.values() if entry.spent]
        budget.spent = max([budget.spent, *costs], key=lambda cost: (cost.calls, cost.tokens))
        budget.keep = lambda cost: self._save("spent", JournalEntry(spent=cost))

    @property
    def cost(self) -> Cost:
        return self.budget.spent

    def put(self, key: str, entry: JournalEntry) -> None:
        self.entries[key] = entry
        self._save(key, entry.model_copy(update={"spent": self.cost}))

    def close(self) -> None:
        """Mark the run as finished: the same request then starts afresh."""
        if self.folder:
            store.write_atomic(self.folder / "finished", "")

    def _save(self, key: str, entry: JournalEntry) -> None:
        if self.folder:
            store.save(self.folder / "journal" / f"{key}.json", "journal entry", redacted(entry))


def digest(*parts: object) -> str:
    """The same for the same values in any process. A function counts by its name."""
    return hashlib.sha256(json.dumps(parts, default=_named).encode()).hexdigest()[:24]


def run_folder(run_id: str) -> Path:
    return store.stored_path(COLLECTION, run_id, suffix="")


def choose_run(fingerprint: str, resume: bool = True, earlier_ones: Sequence[str] = ()) -> str:
    """The id of the newest unfinished run of this request that no process holds, or else a new id."""
    prefixes, runs = [f"run-{each[:12]}" for each in (fingerprint, *earlier_ones)], store.data_folder() / COLLECTION
    earlier = [folder for prefix in prefixes for folder in runs.glob(f"{prefix}-*")] if resume else []
    newest = max(earlier, key=lambda folder: folder.stat().st_mtime, default=None)
    if newest and not (newest / "finished").exists() and not is_held(newest.name):
        return newest.name
    return f"{prefixes[0]}-{secrets.token_hex(6)}"


def is_held(run_id: str) -> bool:
    try:
        with held(run_id):
            return False
    except InputError:
        return True


@contextmanager
def held(run_id: str) -> Iterator[Path]:
    """The run's folder, for this caller alone. The system frees the lock when a process dies."""
    folder = run_folder(run_id)
    lock = FileLock(folder / "lock", timeout=0, thread_local=False)
    try:
        store.make_folder(folder)
        lock.acquire()
    except Timeout:
        raise InputError(f"{run_id} is running in another process; wait for it to end") from None
    except OSError as error:
        raise StoreError(f"cannot write {folder}: {error.strerror}; RTO_HOME chooses another place") from error
    try:
        yield folder
    finally:
        lock.release()


def _named(value: object) -> object:
    if isinstance(value, Data):
        return vars(value)
    return str(value) if isinstance(value, Path) else getattr(value, "__qualname__", type(value).__name__)


Entry = JournalEntry  # its name in 0.1.0
