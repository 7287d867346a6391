"""A short record of what the hooks decided, and why."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from rto_mcp.core import store
from rto_mcp.core.errors import StoreError
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import masked_line

MAX_BYTES = 2**20
"""At this size the file replaces the previous one, and a new one is begun."""

Action = Literal["note", "send back", "deny", "ask", "pushback", "warn", "silent", "error"]


class Decision(Data):
    action: Action
    reason: str
    rules: list[str] = Field(default_factory=list)
    event: str = ""
    session: str = ""
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


def journal_file() -> Path:
    return store.data_folder() / "hooks" / "decisions.jsonl"


def record(decision: Decision) -> None:
    """Several servers share the file, so each line is a single appending write."""
    safe = {name: masked_line(getattr(decision, name), 500) for name in ("reason", "event", "session")}
    line = json.dumps(store.document("decision", decision.model_copy(update=safe))) + "\n"
    path = journal_file()
    if not path.parent.is_dir():
        store.make_folder(path.parent)
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(line.encode())
        full = file.tell() > MAX_BYTES
    if full:
        path.replace(path.with_suffix(".old"))


def recent_decisions() -> list[Decision]:
    """Oldest first. A line that is cut short, or that a newer rto wrote, is passed over."""
    decisions = []
    for path in (journal_file().with_suffix(".old"), journal_file()):
        with suppress(OSError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError, RecursionError, StoreError):
                    decisions.append(store.from_document("decision", Decision, json.loads(line), str(path)))
    return decisions
