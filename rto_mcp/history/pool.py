"""Worker processes that may die at any moment.

Python 3.11's `ProcessPoolExecutor` can hang for good if a worker dies while work is being submitted. Here each worker
has a pipe of its own and one task at a time, so its death is only a pipe that has closed.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any


class Pool(ThreadPoolExecutor):
    """Each thread hands a task to an idle worker and waits. A task whose worker is dead raises `BrokenExecutor`."""

    def __init__(self, count: int, *, fork: bool) -> None:
        super().__init__(count)
        context = multiprocessing.get_context("fork") if fork else multiprocessing.get_context("spawn")
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._processes: list[BaseProcess] = []
        for _ in range(count):
            ours, theirs = context.Pipe()
            with theirs:
                process = context.Process(target=_serve, args=(theirs,), daemon=True)
                process.start()
            self._processes.append(process)
            self._idle.put(ours)

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, partial(work, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Work that is under way is given up."""
        for process in self._processes:
            process.kill()
            process.join()
        super().shutdown(wait, cancel_futures=cancel_futures)

    def _run(self, task: Callable[[], Any]) -> Any:
        pipe = self._idle.get()
        try:
            pipe.send(task)
            result, error = pipe.recv()
        except (EOFError, OSError) as closed:
            raise BrokenExecutor("a worker died") from closed
        finally:
            self._idle.put(pipe)
        if error:
            raise error
        return result


def _serve(pipe: Connection) -> None:
    """A worker leaves Ctrl-C and stdout to its parent, and does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(_attempt(pipe.recv()))


def _attempt(task: Callable[[], Any]) -> tuple[Any, Exception | None]:
    try:
        return task(), None
    except Exception as error:
        return None, error


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
