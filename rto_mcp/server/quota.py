"""A bound on what the clients of an HTTP server store."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from mcp.server.mcpserver.exceptions import ToolError

from rto_mcp.core import store

MAX_STORE_MB = 2048
MAX_SKILLS = 1000
"""Skills are written outside the data folder, so they are counted instead."""
MEASURED_EVERY = 10
"""Seconds. In between, each call counts for its own size."""

_BLOCK = 4096
_READING = {"source", "view", "steps", "find", "cursor"}
_FOLLOWING = {"run_id", "search_id", "cursor", "wait", "cancel", "stop"}


class Quota:
    def __init__(self, megabytes: int) -> None:
        self._megabytes = megabytes
        self._used = self._skills = 0
        self._due = 0.0

    async def admit(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Refuse a call that would store more. Reading, and following or ending a job, always go on."""
        given = {name for name, value in arguments.items() if value}
        if tool in ("detect_complexity", "hook") or given <= (_READING if tool == "analyze_trace" else _FOLLOWING):
            return
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + MEASURED_EVERY
            self._used = await anyio.to_thread.run_sync(_size, store.data_folder())
        if self._used >= self._megabytes * 2**20:
            raise ToolError(
                f"this server's store is at its limit of {self._megabytes:,} MB; whoever runs it can delete old "
                "traces and runs from its data folder, or raise the limit with --max-store"
            )
        self._used += len(str(arguments)) + _BLOCK
        self._skills += tool == "generate_skill"
        if tool == "generate_skill" and self._skills > MAX_SKILLS:
            raise ToolError(f"this server has reached its limit of {MAX_SKILLS:,} skills; a restart resets it")


def _size(folder: Path) -> int:
    """Even an empty file takes a block of the disk."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                size += max(_BLOCK, Path(parent, name).lstat().st_size)
    return size
