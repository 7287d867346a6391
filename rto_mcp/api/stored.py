"""Traces kept in the data folder, each under an id."""

import hashlib
import json
from pathlib import Path

from rto_mcp.core import store
from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import redacted
from rto_mcp.core.trace import Trace


def save_trace(trace: Trace) -> str:
    """Store a copy with its secrets masked. The id comes from the content, so saving twice stores once."""
    masked = redacted(trace)
    digest = hashlib.sha256(json.dumps(masked.model_dump(mode="json")).encode()).hexdigest()
    masked.session_id = f"trace-{digest[:16]}"
    store.save(store.stored_path("traces", masked.session_id), "trace", masked)
    return masked.session_id


def trace_file(trace_id: str) -> Path | None:
    try:
        path = store.stored_path("traces", trace_id)
    except InputError:
        return None
    return path if path.is_file() else None


def trace_files(since: float = 0) -> list[Path]:
    """The stored traces, newest first."""
    dated = [(path.stat().st_mtime, path) for path in (store.data_folder() / "traces").glob("*.json")]
    return [path for modified, path in sorted(dated, reverse=True) if modified >= since]
