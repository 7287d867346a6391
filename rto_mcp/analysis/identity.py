"""Ids for findings, which follow from the run up to the step that is blamed and from nothing later."""

import hashlib
import zlib
from array import array

from rto_mcp.core.trace import Step, Trace, strings

_SAMPLE = 200


class Ids:
    def __init__(self, header: Trace) -> None:
        self._header = header
        self._before = array("L", [0])
        """For each step, a checksum of those before it."""

    def add(self, step: Step) -> None:
        self._before.append(zlib.crc32(f"{step.ref}{_sample(step)}".encode(errors="replace"), self._before[-1]))

    def of(self, step: Step, name: str) -> str:
        """`name` tells apart the findings of one step."""
        header = self._header
        is_derived = header.session_id.startswith(f"{header.format}-")  # from the content, so it changes with it
        before = self._before[min(step.index, len(self._before) - 1)]
        parts = ("" if is_derived else header.session_id, header.task_id, header.trial, before, _sample(step), name)
        return hashlib.blake2b(ascii(parts).encode(), digest_size=5).hexdigest()


def _sample(step: Step) -> str:
    """A call's result is left out, since it may arrive later."""
    if not (call := step.call):
        return step.text.strip()[:_SAMPLE]
    first = next(iter(call.input.values()), "")
    return call.id + (first if isinstance(first, str) else next(strings(call.input), ""))[:_SAMPLE]
