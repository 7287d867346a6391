"""Work that may outlast a client's patience.

Each job has its own thread and event loop, so that nothing it does can hold up a hook or a ping.
"""

import asyncio
import logging
import secrets
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar

import anyio
from mcp.server.mcpserver import Context

from rto_mcp.core.errors import InputError, LimitError, RtoError

MAX_RUNNING = 8
MAX_FINISHED = 64
MAX_READING = 2
PATIENCE = 40.0
"""Seconds that a call waits for its job. Some clients give up at 60."""

T = TypeVar("T")
Work = Callable[["Job"], Awaitable[Any]]

logger = logging.getLogger(__name__)


class Job:
    def __init__(self, job_id: str, work: Work) -> None:
        self.id = job_id
        self.status: Literal["running", "done", "failed", "cancelled"] = "running"
        self.result: Any = None
        self.error: Exception | None = None
        self.done = 0.0
        self.total: float | None = None
        self.message = ""
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run(work)), name=job_id, daemon=True)
        self._thread.start()

    def report(self, done: float, total: float | None = None, message: str = "") -> None:
        self.done, self.total, self.message = done, total, message

    def cancel(self) -> None:
        self._cancelled.set()

    def reply(self, tool: str, stop: str = "", **handle: str) -> dict[str, Any]:
        """How it stands, for the caller of `tool`. `handle` is the argument that names the job, and `stop` ends it."""
        data: dict[str, Any] = {"status": self.status, **handle}
        if self.status == "running":
            ending = f", or add {stop}=true to end it" if stop else ""
            data["next"] = f"Call {tool} with this {' and '.join(handle)} to wait for the result{ending}."
        return data

    def join(self, timeout: float) -> None:
        self._thread.join(timeout)

    async def _run(self, work: Work) -> None:
        finished = False
        async with anyio.create_task_group() as group:
            group.start_soon(self._watch, group.cancel_scope)
            try:
                self.result, finished = await work(self), True
            except Exception as error:
                self.error, self.message = error, str(error)
                if not isinstance(error, RtoError):
                    logger.exception("job %s crashed", self.id)
            group.cancel_scope.cancel()
        self.status = "done" if finished else "failed" if self.error else "cancelled"

    async def _watch(self, scope: anyio.CancelScope) -> None:
        while not self._cancelled.is_set():
            await anyio.sleep(0.05)
        scope.cancel()


class Jobs:
    def __init__(self) -> None:
        self.patience = PATIENCE
        self._jobs: dict[str, Job] = {}
        self._reading = anyio.CapacityLimiter(MAX_READING)

    async def in_thread(self, function: Callable[..., T], *arguments: Any) -> T:
        """Short blocking work. It queues by itself, which bounds memory and leaves the shared threads to hooks."""
        return await anyio.to_thread.run_sync(function, *arguments, limiter=self._reading)

    def start(self, job_id: str, work: Work) -> Job:
        running = [job.id for job in self._jobs.values() if job.status == "running"]
        if job_id in running:
            raise InputError(f"{job_id} is already running; poll it or cancel it")
        if len(running) >= MAX_RUNNING:
            raise LimitError(f"this server runs at most {MAX_RUNNING} jobs at once; try again when one has ended")
        self._jobs.pop(job_id, None)
        for old in [key for key in self._jobs if key not in running][:-MAX_FINISHED]:
            del self._jobs[old]
        self._jobs[job_id] = Job(job_id, work)
        return self._jobs[job_id]

    def start_new(self, kind: str, work: Work) -> Job:
        return self.start(f"{kind}-{secrets.token_hex(8)}", work)

    def find(self, kind: str, job_id: str) -> Job:
        if not (job_id.startswith(f"{kind}-") and (job := self.get(job_id))):
            raise InputError(f"no {kind} has this run_id or cursor here, or it has expired; start again without it")
        return job

    def get(self, job_id: str) -> Job | None:
        return self._jobs.get(job_id)

    async def wait(self, job: Job, ctx: Context[Any, Any], seconds: float | None = None, cancel: bool = False) -> Any:
        """The job's result, or None if it still runs or was cancelled. Raises what the job raised."""
        if cancel:
            job.cancel()
        told = 0.0
        with anyio.move_on_after(self.patience if seconds is None or cancel else min(seconds, self.patience)):
            while job.status == "running":
                if job.done > told:
                    told = job.done
                    with suppress(ValueError):  # a direct call has no request to report to
                        await ctx.report_progress(told, job.total, job.message or None)
                await anyio.sleep(0.02)
        if job.error:
            raise job.error
        return job.result

    def close(self) -> None:
        """Cancel what still runs, and give it a moment to save what it has."""
        for job in self._jobs.values():
            job.cancel()
        for job in self._jobs.values():
            job.join(2)
