"""rto's own saved format, as `rto show --json` writes it."""

from collections.abc import Iterator
from typing import Any

from rto_mcp.core.trace import Trace
from rto_mcp.readers.base import Source
from rto_mcp.readers.limits import MAX_NESTING
from rto_mcp.readers.values import check_nesting

_AROUND_INPUT = 20  # the levels of steps and subagents above the arguments of a call


def recognises(data: Any) -> bool:
    return isinstance(data, dict) and "rto" in data and "format_version" in data


def read(data: Any, source: Source) -> Iterator[Trace]:
    from rto_mcp.core.store import from_document

    for step in data["steps"] if isinstance(data.get("steps"), list) else ():
        check_nesting([step], MAX_NESTING + _AROUND_INPUT)
    trace = from_document("trace", Trace, data, source.name or "the data")
    _renumber(trace)
    yield trace


def _renumber(trace: Trace) -> None:
    """A saved trace may be a range of steps, or edited by hand."""
    for index, step in enumerate(trace.steps):
        step.index = index
        if step.subagent:
            _renumber(step.subagent)
