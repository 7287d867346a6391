"""Call async code from code that is not, and the reverse."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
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


async def run_detached(function: Callable[[*Args], T], *args: *Args) -> T:
    """Run blocking code in a daemon thread. Unlike anyio's workers, one that hangs does not keep the program alive."""
    outcome: Future[T] = Future()
    finished: Future[None] = Future()  # apart from the outcome, since asyncio cannot carry every exception
    finished.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function(*args))
        except BaseException as error:
            outcome.set_exception(error)
        finished.set_result(None)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    await asyncio.wrap_future(finished)
    return outcome.result()
