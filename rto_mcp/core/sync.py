"""Call async code from code that is not."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar, TypeVarTuple

import anyio
from anyio.from_thread import start_blocking_portal

T = TypeVar("T")
Args = TypeVarTuple("Args")


def run_sync(function: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
    """Wait for the result. Inside a running event loop, as in a notebook, the work goes to a thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with start_blocking_portal() as portal:
            return portal.call(function, *args)
    return anyio.run(function, *args)
