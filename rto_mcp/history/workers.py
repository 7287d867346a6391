"""Where files are read: in processes on this machine, or on a Dask cluster. Either may lose a worker."""

import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Protocol, TypeVar

from rto_mcp.core.errors import InputError, RtoError
from rto_mcp.core.process import WINDOWS
from rto_mcp.history.pool import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 30


class Workers(Protocol):
    count: int
    crashes: tuple[type[BaseException], ...]
    """What a task raises when its worker dies."""

    def start(self) -> Executor:
        """An executor that works. It is called again after a crash."""

    def stop(self) -> None: ...


def spread(
    workers: Workers,
    work: Callable[[list[Item]], list[Result]],
    batches: Iterable[list[Item]],
    crashed: Callable[[Item], Result],
) -> Iterator[list[Result]]:
    """The results of each batch, as they come. Only a few batches are held at a time.

    After a crash, the items that were under way are done again one at a time, so only the guilty one is lost.
    """
    batches = iter(batches)
    running: dict[Future[list[Result]], list[Item]] = {}
    try:
        executor = workers.start()
        while True:
            for batch in islice(batches, 3 * workers.count - len(running)):
                running[executor.submit(work, batch)] = batch
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            if any(isinstance(future.exception(), workers.crashes) for future in done):
                done = wait(running).done
            suspects: list[Item] = []
            for future in done:
                batch = running.pop(future)
                if isinstance(future.exception(), workers.crashes):
                    suspects += batch
                else:
                    yield future.result()
            if suspects:
                executor = workers.start()
            for item in suspects:
                try:
                    yield executor.submit(work, [item]).result()
                except workers.crashes:
                    yield [crashed(item)]
                    executor = workers.start()
    except RtoError:
        raise
    except Exception as error:  # a scheduler that was lost, or a worker on which rto is not installed
        raise RtoError(f"the workers failed: {error!r}; finished files are kept, so scan again to go on") from error
    finally:
        workers.stop()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    """A forked worker starts with all that is imported. That is unsafe beside threads, and on other systems."""
    return sys.platform == "linux" and threading.active_count() == 1


class Processes:
    crashes: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, count: int) -> None:
        self.count = min(count, 61) if WINDOWS else count  # as in Python's own pool
        self._pool: Executor | None = None

    def start(self) -> Executor:
        self.stop()
        try:
            self._pool = Pool(self.count, fork=can_fork())
            self._pool.submit(os.getpid).result()
        except (BrokenExecutor, OSError):
            # A sandbox that forbids processes, or a main script that cannot be imported again: slower, but the same.
            self.stop()
            self._pool = ThreadPoolExecutor(1)
        return self._pool

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


class Cluster:
    """Dask itself moves the tasks of a lost worker to another, and gives up on a task that kills several."""

    def __init__(self, address: str) -> None:
        try:
            distributed = importlib.import_module("distributed")
        except ImportError as error:
            raise InputError("--scheduler needs Dask: pip install 'rto-mcp[cluster]'") from error
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            self.stop()
            raise InputError(f"the scheduler at {address} has no workers; start some with `dask worker`") from error
        self.count = sum(self._client.nthreads().values())
        self.crashes: tuple[type[BaseException], ...] = (distributed.KilledWorker,)

    def start(self) -> Executor:
        executor: Executor = self._client.get_executor(pure=False)
        return executor

    def stop(self) -> None:
        self._client.close()
