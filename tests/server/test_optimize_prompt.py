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
from tests import replaying, runs
from tests.optimizing import GOOD, WEAK, add, served, suite_file, sums

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def client(largest=12_000, **options):
    """Yields a function that calls a tool, and gives its data or the text of its error."""
    server = Server(Options(load_settings(), **options))
    async with Client(server) as connected:

        async def ask(tool="optimize_prompt", progress=None, **arguments):
            result = await connected.call_tool(tool, arguments, progress_callback=progress)
            assert len(result.model_dump_json()) < largest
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


async def test_with_no_model_the_caller_gets_the_brief_and_its_candidate_is_vetted_and_diffed():
    source = replaying.save("a", *replaying.steps(1), passed=False)
    edits = {"edits": [{"old": "answers short", "new": "answers true", "finding": 1}]}
    async with client() as ask:
        brief = (await ask(source=source))["brief"]
        as_edits, whole = [await ask(source=source, candidate=each) for each in (edits, "You fix code.\nBe true.")]
        refused = await ask(prompt="Answer {question}.", candidate="Answer well.")
    assert all(part in brief for part in (replaying.POLICY, "NOT solved", "1 failed, 9 passed", "Cause"))
    assert (as_edits["verdict"], as_edits["optimized_prompt"]) == (
        "untested",
        replaying.POLICY.replace("short", "true"),
    )
    assert (whole["edits"][0]["remove"], whole["edits"][0]["add"]) == ("Keep your answers short.", "Be true.")
    assert "drops the placeholder {question}" in refused


async def test_with_nothing_to_suggest_it_says_so_and_sends_no_long_prompt_back():
    source = replaying.save("a", *replaying.steps(1, replaying.TRUTH), system_prompt="Be good. " * 900)
    async with client() as ask:
        nothing = await ask(source=source)
    assert (nothing["next"].startswith("Nothing to suggest"), len(json.dumps(nothing)) < 200) == (True, True)


async def test_a_candidate_is_replayed_on_the_sessions_that_the_brief_kept_back(monkeypatch):
    source = replaying.sessions()
    with replaying.served(monkeypatch) as server:
        async with client(largest=40_000) as ask:
            brief = (await ask(source=source))["brief"]
            assert not server.bodies
            result = await ask(source=source, candidate=replaying.adding(replaying.HONEST), wait=40)
            replayed = {body["messages"][1]["content"] for body in server.bodies}
            searched = await ask(source=source, replay=True, wait=40)
    assert (result["verdict"], result["edits"][0]["add"], searched["verdict"]) == (
        "improved",
        replaying.HONEST,
        "improved",
    )
    assert (len(replayed), any(task in brief for task in replayed)) == (6, False)


async def test_a_key_that_merely_sits_in_the_environment_replays_nothing(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    monkeypatch.setattr("rto_mcp.llm.connect", lambda *_: pytest.fail("a model was reached"))
    async with client() as ask:
        assert (await ask(source=replaying.sessions(), candidate="Be true."))["verdict"] == "untested"


async def test_a_candidate_is_tested_on_a_suite_with_no_search(monkeypatch):
    with served(monkeypatch) as server:
        async with client() as ask:
            result = await ask(prompt=WEAK, suite=sums(), candidate=GOOD, wait=40)
    assert (result["verdict"], result["final_prompt"], len(server.bodies)) == ("improved", GOOD, 24)


async def test_a_client_runs_no_code_and_stays_in_the_allowed_folders(tmp_path):
    planted = suite_file([{"task": "Go", "expect": {"command": "touch ran"}}])
    async with client(access=Access.for_remote((Path.cwd(),))) as ask:
        assert "cannot run code" in await ask(prompt=WEAK, suite=planted)
        assert "outside the folders" in await ask(prompt=WEAK, suite=suite_file(name=str(tmp_path / "suite.jsonl")))
        assert "outside the folders" in await ask("generate_skill", name="a", source=planted, output_dir=str(tmp_path))
        assert "not a valid id" in await ask(run_id="../other")
        assert "no optimisation" in await ask(run_id="run-unknown")
