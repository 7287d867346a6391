import threading

import anyio
import pytest
from mcp import Client

from rto_mcp.core.errors import LimitError, ModelError
from rto_mcp.server.jobs import MAX_RUNNING
from tests import runs

pytestmark = pytest.mark.anyio


async def test_busy_jobs_delay_no_other_call_and_one_too_many_is_refused(server):
    release = threading.Event()

    async def block(job):
        return release.wait(60)

    jobs = [server.jobs.start(f"job-{number}", block) for number in range(MAX_RUNNING)]
    with pytest.raises(LimitError, match="at most 8 jobs"):
        server.jobs.start("one-more", block)
    async with Client(server) as client:
        assert not (await client.call_tool("analyze_trace", {"source": str(runs.faulty())})).is_error
    assert {job.status for job in jobs} == {"running"}
    release.set()
    assert [await server.jobs.wait(job, None) for job in jobs] == [True] * MAX_RUNNING


async def test_a_job_outlasts_a_call_and_can_be_cancelled(server):
    job = server.jobs.start("slow", lambda job: anyio.sleep_forever())
    assert (await server.jobs.wait(job, None, seconds=0), job.status) == (None, "running")
    job.cancel()
    assert (await server.jobs.wait(job, None), job.status) == (None, "cancelled")


async def test_waiting_raises_what_the_job_raised(server):
    async def fail(job):
        raise ModelError("overloaded")

    with pytest.raises(ModelError, match="overloaded"):
        await server.jobs.wait(server.jobs.start("failing", fail), None)
