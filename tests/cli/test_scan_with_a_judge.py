import json
from pathlib import Path

import anyio
import pytest

from rto_mcp.api.scan import judging, scan
from rto_mcp.core.settings import Settings
from rto_mcp.llm.scripted import ScriptedModel
from tests import runs
from tests.model_server import ModelServer, Say, error
from tests.optimizing import name_server
from tests.review.test_keeping import TALK, chat, finding, submit

SOUND = '{"sound": true}'
FOUND = json.dumps({"findings": [finding()]})


@pytest.fixture
def model(monkeypatch):
    runs.write("runs/a.json", chat(["Greet me.", "Hello."]))
    runs.write("runs/b.json", chat(TALK))
    Path("runs/c.jsonl").write_text("".join(json.dumps({"messages": chat([n, "Hi."])}) + "\n" for n in ("One", "Two")))
    with ModelServer() as server:
        name_server(monkeypatch, server)
        yield server


def test_it_says_the_price_reviews_the_most_doubtful_first_and_never_twice(rto, model):
    model.replies += [FOUND, SOUND, SOUND, SOUND]
    done = rto("scan", "runs", "--judge", "--summary")
    assert (
        done.stderr.index("4 runs for gpt-4o to review") < done.stderr.index("about $0.") < done.stderr.index("b.json")
    )
    assert ["Paint it" in json.dumps(body) for body in model.bodies] == [True, False, False, False]
    summary = json.loads(done.stdout)
    assert (done.exit_code, summary["reviewed"], summary["flagged"], summary["to_review"]) == (0, 4, 1, [])
    assert "No run is left" in rto("scan", "runs", "--judge").stderr
    assert (rto("analyze", "runs/c.jsonl#2", "--judge").exit_code, len(model.bodies)) == (0, 4)


def test_a_dry_run_calls_nothing_and_leaves_out_what_the_caller_reviewed(rto, model):
    submit("runs/a.json", sound=True)
    plan = json.loads(rto("scan", "runs", "--judge", "--dry-run", "--json", "--judge-model", "own").stdout)
    assert (plan["model"], plan["calls"], plan["dollars"], model.bodies) == ("own", 3, None, [])
    assert [Path(each["source"]).name for each in plan["to_review"]] == ["b.json", "c.jsonl#1", "c.jsonl#2"]


@pytest.mark.parametrize("flags", [[], ["--max-calls", "2"], ["--max-runs", "2"]])
def test_a_cap_covers_the_whole_scan_and_the_next_goes_on(rto, model, monkeypatch, flags):
    monkeypatch.setenv("RTO_MAX_CALLS", "9" if flags else "2")
    model.replies += [SOUND] * 4
    for total in (2, 4):
        done = rto("scan", "runs", "--judge", "--summary", *flags)
        assert (done.exit_code, json.loads(done.stdout)["reviewed"], len(model.bodies)) == (0, total, total)


def test_a_cap_in_dollars_is_kept(rto, model):
    done = rto("scan", "runs", "--judge", "--max-dollars", "0.0001")
    assert ("It stops at $0.0001" in done.stderr, "reviewed 0 of 4" in done.stderr, model.bodies) == (True, True, [])


def test_analyze_shares_a_cap_among_its_runs(rto, model, monkeypatch):
    monkeypatch.setenv("RTO_MAX_CALLS", "1")
    model.replies += [SOUND] * 4
    lines = rto("analyze", "runs", "--judge", "--json").stdout.splitlines()
    assert [json.loads(line)["reviewed"] for line in lines] == [True, False, False, False]


def test_one_failure_is_passed_over_and_an_outage_ends_it_with_3(rto, model):
    model.replies += [error(400), SOUND, error(500), error(500)]
    done = rto("scan", "runs", "--judge", "--summary")
    assert (done.exit_code, json.loads(done.stdout)["reviewed"]) == (0, 1)
    model.replies += [error(500)] * 3
    done = rto("scan", "runs", "--judge", "--summary")
    assert (done.exit_code, json.loads(done.stdout)["sessions"], "HTTP 500" in done.stderr) == (3, 4, True)


def test_nothing_is_sent_without_judge_and_judge_needs_a_model(rto, model, monkeypatch):
    assert (rto("scan", "runs").exit_code, rto("scan", "runs", "--dry-run").exit_code, model.bodies) == (0, 2, [])
    for name in ("PROVIDER", "BASE_URL", "MODEL", "API_KEY"):
        monkeypatch.delenv(f"RTO_{name}")
    assert "RTO_PROVIDER" in rto("scan", "runs", "--judge").stderr


@pytest.mark.anyio
async def test_a_hosted_model_reads_several_at_once_and_a_file_that_has_gone_is_named(model):
    together, told = anyio.Event(), []

    async def reply(request):
        if len(scripted.requests) == 3:
            together.set()
        await together.wait()
        return SOUND

    scripted, listed = ScriptedModel(reply), scan(["runs"]).to_review
    Path("runs/a.json").unlink()
    work = judging.Judging(listed, Settings(base_url="https://api.openai.com/v1"), model=scripted)
    assert work.quotation().calls == 3
    with anyio.fail_after(20):
        await work.review(told.append)
    assert (work.reviewed, sum("Not reviewed" in line for line in told)) == (3, 1)


def test_a_dropped_reply_is_reported_as_an_estimate(rto, model):
    model.replies += [Say(SOUND, dropped=True)] * 9
    told = rto("scan", "runs", "--judge", "--max-runs", "1").stderr
    assert "including an estimate of" in told and "no usage" not in told


def test_the_projects_price_is_quoted_and_reported(rto, model):
    Path(".env").write_text("RTO_PRICES=gpt-4o=0/1000")
    model.replies += [Say(SOUND, tokens=(1000, 500, 0, 0))]
    told = rto("scan", "runs", "--judge", "--max-runs", "1").stderr
    assert "about $2.00" in told and "(1 call, 1,500 tokens, $0.50)" in told
