"""Record what a tool prints, apart from what other tools print at the same time."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO

_printed: ContextVar[list[str] | None] = ContextVar("printed", default=None)
_lock = threading.Lock()


class _Router:
    """Stands in for stdout while tools run. A tool's words go to stderr, where they cannot spoil a result."""

    def __init__(self, stdout: TextIO) -> None:
        self.stdout, self.users = stdout, 0

    def write(self, text: str) -> int:
        if (printed := _printed.get()) is None:
            return self.stdout.write(text)
        printed.append(text)
        return sys.stderr.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stdout, name)


@contextmanager
def recorded_stdout() -> Iterator[list[str]]:
    """Collects what this task, and any worker thread that it waits on, writes to `sys.stdout`."""
    printed: list[str] = []
    with _lock:
        router = sys.stdout = sys.stdout if isinstance(sys.stdout, _Router) else _Router(sys.stdout)
        router.users += 1
    token = _printed.set(printed)
    try:
        yield printed
    finally:
        _printed.reset(token)
        with _lock:
            router.users -= 1
            if not router.users and sys.stdout is router:
                sys.stdout = router.stdout
