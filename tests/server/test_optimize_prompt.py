import itertools
import json
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
from mcp import Client

from rto_mcp.core.access import Access
from rto_mcp.core.settings import load_settings
from rto_mcp.server.app import Options, Server
from tests import runs
from tests.optimizing import GOOD, WEAK, add, served, suite_file, sums

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def client(**options):
    """Yields a function that calls a tool, and gives its data or the text of its error."""
    server = Server(Options(load_settings(), **options))
    async with Client(server) as connected:

        async def ask(tool="optimize_prompt", progress=None, **arguments):
            result = await connected.call_tool(tool, arguments, progress_callback=progress)
            assert len(result.model_dump_json()) < 12_000
            return result.content[0].text if result.is_error else result.structured_content

        yield ask
    server.jobs.close()


async def test_a_suite_goes_to_a_verdict_and_on_to_a_skill(monkeypatch):
    told = []

    async def progress(done, total, message):
        told.append(done)

    with served(monkeypatch):
        async with client() as ask:
            assert (await ask(prompt=WEAK, suite=sums(), dry_run=True))["calls"] == 46
            result = await ask(prompt=WEAK, suite=json.dumps(sums()), wait=40, progress=progress)
            skill = await ask("generate_skill", name="sums", run_id=result["run_id"])
    assert (result["status"], result["verdict"], result["final_prompt"]) == ("done", "improved", GOOD)
    assert (skill["proven"], Path(skill["path"]).is_file(), bool(told)) == (True, True, True)


async def test_a_long_run_gives_an_id_then_partial_results_and_can_be_cancelled_and_resumed(monkeypatch):
    reached, released, calls = threading.Event(), threading.Event(), itertools.count(1)

    def agent(prompt, task):
        if next(calls) > 6:
            reached.set()
            released.wait(60)
        return add(prompt, task)

    with served(monkeypatch, agent=agent) as server:
        async with client() as ask:
            started = await ask(prompt=WEAK, suite=suite_file(), wait=0)
            run_id = started["run_id"]
            await anyio.to_thread.run_sync(reached.wait, 60)
            partial = await ask(run_id=run_id, wait=0)
            cancelled = await ask(run_id=run_id, cancel=True)
            polled = await ask(run_id=run_id)
        released.set()
        async with client() as ask:
            found = await ask(run_id=run_id)
            resumed = await ask(run_id=run_id, resume=True, wait=40)
    statuses = [each["status"] for each in (started, partial, cancelled, polled, found, resumed)]
    assert statuses == ["running", "running", "cancelled", "cancelled", "interrupted", "done"]
    assert (partial["scores"], cancelled["scores"], resumed["verdict"]) == ([0], [0], "improved")
    assert sum(body["messages"][0]["content"] == WEAK for body in server.bodies) == 12


async def test_a_long_prompt_comes_whole_in_parts(monkeypatch):
    long = "Tänk efter. " * 500
    with served(monkeypatch, long + GOOD):
        async with client() as ask:
            pages = [await ask(prompt=long, suite=suite_file(), wait=40)]
            while "cursor" in pages[-1]:
                pages.append(await ask(run_id=pages[0]["run_id"], cursor=pages[-1]["cursor"]))
    assert "".join(page["final_prompt"] for page in pages) == long + GOOD


async def test_a_client_cannot_raise_the_operators_cap(monkeypatch):
    monkeypatch.setenv("RTO_MAX_CALLS", "3")
    with served(monkeypatch) as server:
        async with client() as ask:
            result = await ask(prompt=WEAK, suite=suite_file(), max_calls=100, wait=40)
    assert (result["status"], result["verdict"], len(server.bodies)) == ("budget", "inconclusive", 3)


async def test_a_source_gives_untested_edits_and_a_skill_with_no_model():
    async with client() as ask:
        edits = await ask(prompt=WEAK, source=str(runs.faulty()), task="Fix it")
        lines = await ask("generate_skill", source="faulty.json", lines=True)
        assert "no model is set" in await ask(prompt=WEAK, task="Fix it")
    assert edits["verdict"] == "untested"
    assert edits["optimized_prompt"] == f"{WEAK}\n\n- {edits['edits'][0]['add']}"
    assert (len(lines["lines"]), Path("generated_skills").exists()) == (1, False)


async def test_a_client_runs_no_code_and_stays_in_the_allowed_folders(tmp_path):
    planted = suite_file([{"task": "Go", "expect": {"command": "touch ran"}}])
    async with client(access=Access.for_remote((Path.cwd(),))) as ask:
        assert "cannot run code" in await ask(prompt=WEAK, suite=planted)
        assert "outside the folders" in await ask(prompt=WEAK, suite=suite_file(name=str(tmp_path / "suite.jsonl")))
        assert "outside the folders" in await ask("generate_skill", name="a", source=planted, output_dir=str(tmp_path))
        assert "not a valid id" in await ask(run_id="../other")
        assert "no optimisation" in await ask(run_id="run-unknown")
