"""Traces kept in the data folder, each under an id."""

import hashlib
import json
from pathlib import Path
from typing import Any

from rto_mcp.api.sources import load_trace
from rto_mcp.api.sources import trace_file as trace_file
from rto_mcp.core import store
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.redaction import redacted
from rto_mcp.core.selection import Selection
from rto_mcp.core.trace import Trace


def save_trace(trace: Trace) -> str:
    """Store a copy with its secrets masked. The id comes from the content, so saving twice stores once."""
    masked = redacted(trace)
    digest = hashlib.sha256(json.dumps(masked.model_dump(mode="json")).encode()).hexdigest()
    masked.session_id = f"trace-{digest[:16]}"
    store.save(store.stored_path("traces", masked.session_id), "trace", masked)
    return masked.session_id


def import_source(source: str, access: Access) -> Trace:
    return _saved(load_trace(source, access))


def import_messages(messages: object, task: str = "", system_prompt: str = "") -> Trace:
    """`task` and `system_prompt` fill in what the messages leave out."""
    from rto_mcp.readers import read_data

    trace, *others = read_data(messages, "messages")
    if others:
        raise InputError(f"these messages hold {len(others) + 1} runs; send one at a time")
    trace.task, trace.system_prompt = trace.task or task, trace.system_prompt or system_prompt
    return _saved(trace)


def _saved(trace: Trace) -> Trace:
    trace.session_id = save_trace(trace)
    return trace


def exported(trace: Trace, steps: range | Selection | None = None) -> dict[str, Any]:
    """The saved format of a trace, or of some of its steps, with secrets masked."""
    if steps:
        wanted = Selection((steps,)) if isinstance(steps, range) else steps
        trace = trace.model_copy(update={"steps": [step for step in trace.steps if step in wanted]})
    return store.document("trace", redacted(trace))


def trace_files(since: float = 0) -> list[Path]:
    """The stored traces, newest first."""
    dated = [(path.stat().st_mtime, path) for path in (store.data_folder() / "traces").glob("*.json")]
    return [path for modified, path in sorted(dated, reverse=True) if modified >= since]
