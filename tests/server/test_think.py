import json
import os
import shutil
from pathlib import Path

import anyio
import pytest
from mcp import Client

from rto_mcp.core import store
from rto_mcp.core.access import Access
from rto_mcp.core.settings import load_settings
from rto_mcp.llm.scripted import ScriptedModel
from rto_mcp.server.app import Options, Server

pytestmark = pytest.mark.anyio

STORED = Path(__file__).parent.parent / "fixtures/stored/v1"


class Refused(Exception):
    pass


@pytest.fixture
def call(server):
    async def call(tool="think", on=server, **arguments):
        async with Client(on) as client:
            result = await client.call_tool(tool, arguments)
        if result.is_error:
            raise Refused(result.content[0].text)
        assert len(result.model_dump_json().encode()) < 12_000
        return result.structured_content

    return call


def another(**options):
    return Server(Options(load_settings(), **options))


def obediently(reply, rating=0.7):
    """Candidates that do just what each task says."""
    return [
        {
            "parent": task["parent"],
            "answer" if task["action"] == "finish" else "step": f"{reply['round']}.{number}",
            "rating": rating,
        }
        for task in reply["tasks"]
        for number in range(task["count"])
    ]


@pytest.mark.parametrize(("mode", "trips"), [("shallow", 1), ("medium", 3), ("deep", 8), ("exhaustive", 14)])
async def test_a_caller_drives_a_search_in_few_round_trips(call, mode, trips):
    reply = await call(problem="Find it", mode=mode, constraints=["be brief"])
    assert "be brief" in reply["problem"]
    while reply["status"] != "done":
        assert reply["max_rounds"] == trips
        reply = await call(search_id=reply["search_id"], candidates=obediently(reply))
    assert (reply["stats"]["rounds"], reply["confidence"], reply["verified"]) == (trips, 0.7, False)
    assert f"answer: {reply['answer']}" in reply["tree"]


async def test_a_search_survives_a_restart_and_a_passed_check_beats_a_rating(call):
    wrong = {"answer": "41", "rating": 0.99, "check": "failed", "check_output": "too low"}
    first = await call(problem="Find it", mode="deep", candidates=[wrong])
    assert first["tasks"][0]["action"] == "refine" and first["tasks"][0]["failed_checks"] == ["41: too low"]
    restarted = another()
    assert await call(on=restarted, search_id=first["search_id"]) == first
    right = [{"answer": "43", "rating": 1}, {"answer": "42", "rating": 0.3, "check": "passed"}]
    done = await call(on=restarted, search_id=first["search_id"], candidates=right)
    assert (done["answer"], done["verified"]) == ("42", True) and "caller reports" in done["confidence_basis"]
    late = await call(search_id=first["search_id"], candidates=right)
    assert "not recorded" in late["warnings"][0]
    assert (await call("set_thinking_mode"))["usage"]["total_calls"] == 1


async def test_what_the_caller_has_seen_is_only_recalled_until_it_asks_for_the_whole(call):
    problem, answer = "Find it. " * 200 + "Really.", "It is here. " * 200 + "Truly."
    first = await call(problem=problem, mode="deep")
    second = await call(search_id=first["search_id"], candidates=[{"answer": answer, "rating": 0.7}])
    third = await call(search_id=first["search_id"], candidates=[{"answer": "There", "rating": 0.8}])
    assert "`rating` from 0 to 1" not in second["next"] and "To challenge" in second["next"]
    assert len(json.dumps(second)) < 1000 and len(third["next"]) < 50
    whole = await call(search_id=first["search_id"])
    assert whole["problem"] == problem and "`rating` from 0 to 1" in whole["next"] and "To challenge" in whole["next"]


async def test_an_empty_list_does_not_keep_a_search_from_stopping(call):
    first = await call(problem="Find it", mode="deep", candidates=[{"answer": "a", "rating": 0.7}])
    done = await call(search_id=first["search_id"], candidates=[], stop=True)
    assert (done["answer"], done["stats"]["rounds"]) == ("a", 1)


async def test_a_refused_round_changes_nothing(call):
    first = await call(problem="Find it", mode="medium")
    for bad, complaint in [
        ([{"step": "a", "rating": 7}], "0 to 1"),
        ([{"step": "a", "parent": 9}], "no node 9"),
        ([{"rating": 0.5}], "nor a `parent`"),
        ([], "empty"),
    ]:
        with pytest.raises(Refused, match=complaint):
            await call(search_id=first["search_id"], candidates=bad)
    assert await call(search_id=first["search_id"]) == first


async def test_low_confidence_escalates_and_stopping_keeps_the_best(call):
    chain = ["one", "two", {"answer": "maybe", "rating": 0.3}]
    reply = await call(problem="Find it", mode="shallow", auto_escalate=True, candidates=chain)
    assert (reply["mode"], reply["status"]) == ("medium", "needs_candidates")
    done = await call(search_id=reply["search_id"], stop=True)
    assert (done["answer"], done["path"], done["stop"], done["success"]) == ("maybe", ["one", "two"], "stopped", False)


async def test_a_caller_that_never_answers_is_not_asked_for_ever(call):
    reply = await call(problem="Find it", mode="medium")
    for number in range(4):
        reply = await call(search_id=reply["search_id"], candidates=[f"step {number}"])
    assert (reply["status"], reply["answer"], reply["confidence"]) == ("done", None, None)


async def test_lists_sent_as_json_text_are_lists_and_a_problem_that_is_json_stays_text(call):
    reply = await call(problem='{"a":1}', constraints='["x", "y"]', examples=[{"input": 1, "expectedOutput": 2}])
    assert reply["problem"] == '{"a":1}\n\nConstraints:\n- x\n- y\n\nExamples:\n- 1 -> 2'
    with pytest.raises(Refused, match="no search '123'"):
        await call(search_id="123")


async def test_a_long_answer_is_shortened_and_can_be_read_whole(call):
    answer = '长"\n' * 600 + "end"
    candidates = [{"step": "步" * 200, "answer": answer + tail, "rating": 0.9} for tail in ("", "1", "2", "3")]
    reply = await call(problem="Find it", mode="medium", candidates=candidates)
    reply = await call(search_id=reply["search_id"], stop=True)
    assert reply["shortened"]
    text = ""
    while "cursor" in reply:
        reply = await call(search_id=reply["search_id"], cursor=reply["cursor"])
        text += reply["text"]
    assert json.loads(text)["answer"] == answer


async def test_a_secret_is_not_stored(call):
    secret = "sk-ant-api03-abcdefghijklmnopqrstuvwxyz012345"
    reply = await call(problem=f"Why is {secret} refused?", mode="deep", candidates=[f"rotate {secret}"])
    assert secret not in store.stored_path("searches", reply["search_id"]).read_text(encoding="utf-8")


async def test_a_model_drives_only_if_it_was_set_for_rto_or_asked_for(call, monkeypatch):
    monkeypatch.setattr("rto_mcp.llm.connect", lambda settings: ScriptedModel(["Answer: 4\nConfidence: 0.9"]))
    monkeypatch.setenv("GROK_API_KEY", "xai-unused")
    assert (await call(on=another(), problem="2 + 2"))["status"] == "needs_candidates"
    assert (await call(on=another(), problem="2 + 2", driver="model"))["answer"] == "4"
    monkeypatch.setenv("RTO_PROVIDER", "xai")
    assert (await call(on=another(), problem="2 + 2"))["answer"] == "4"


async def test_a_slow_model_is_polled_and_stopped_with_its_best_so_far(call, server, monkeypatch):
    replies = ['[{"answer": "a"}]', "0.6"]
    model = ScriptedModel(lambda request: replies.pop(0) if replies else anyio.sleep_forever())
    monkeypatch.setattr("rto_mcp.api.think.searches.connect", lambda settings: model)
    server.jobs.patience = 0
    reply = await call(problem="Find it", mode="deep", driver="model")
    while len(model.requests) < 3:
        reply = await call(search_id=reply["search_id"])
    assert reply["status"] == "running"
    server.jobs.patience = 30
    done = await call(search_id=reply["search_id"], stop=True)
    assert (done["answer"], done["confidence"], done["stop"]) == ("a", 0.6, "stopped")


async def test_the_command_keeps_its_mode_and_the_argument_does_not(call):
    assert "/think MODE PROBLEM" in (await call(line="/think "))["message"]
    await call(problem="Find it", mode="deep")
    assert "No search has run yet" in (status := await call(line="/think status"))["message"]
    assert status["mode"] == "off"
    assert (await call(line="/think medium Find it"))["problem"] == "Find it"
    assert (await call("set_thinking_mode", on=another(), mode="status"))["mode"] == "medium"
    assert (await call(problem="hi"))["mode"] == "medium"
    assert "auto_detect" in (await call("set_thinking_mode", mode="off"))["message"]


async def test_one_remote_client_does_not_set_the_mode_of_another(call):
    remote = another(access=Access.for_remote())
    mine = await call("set_thinking_mode", on=remote, mode="deep", auto_detect=False)
    assert (await call(on=remote, problem="hi", scope=mine["scope"]))["mode"] == "deep"
    assert (await call("set_thinking_mode", on=remote))["mode"] == (await call("set_thinking_mode"))["mode"] == "off"
    with pytest.raises(Refused, match="earlier call"):
        await call("set_thinking_mode", on=remote, scope="project")


async def test_a_local_caller_can_name_a_scope_apart_from_its_project(call):
    await call("set_thinking_mode", mode="deep", scope="../review")
    assert (await call("set_thinking_mode", scope="../review"))["mode"] == "deep"
    assert (await call("set_thinking_mode"))["mode"] == "off"


async def test_a_new_search_removes_only_those_that_are_a_month_old(call):
    old, recent = [store.stored_path("searches", (await call(problem="hi"))["search_id"]) for _ in range(2)]
    os.utime(old, (0, 0))
    await call(problem="hi")
    assert recent.exists() and not old.exists()


async def test_the_prompt_uses_the_same_parser_and_state(call, server):
    async with Client(server) as client:
        prompt = await client.get_prompt("think", {"arguments": "deep off by one"})
    assert '{"problem":"off by one","mode":"deep"}' in prompt.messages[0].content.text
    assert (await call("set_thinking_mode"))["mode"] == "deep"


async def test_detect_complexity(call):
    assert (await call("detect_complexity", message="Design a job queue and compare the options."))["level"] == "tot"


async def test_a_search_and_a_mode_that_were_stored_in_format_1_go_on(call):
    scope = "client-" + "0" * 32
    for name, path in [
        ("search", store.stored_path("searches", "search-1")),
        ("thinking", store.stored_path("thinking", scope)),
    ]:
        store.make_folder(path.parent)
        shutil.copyfile(STORED / f"{name}.json", path)
    assert (await call(search_id="search-1", candidates=[{"answer": "42", "parent": 1, "check": "passed"}]))[
        "path"
    ] == ["halve 84"]
    state = await call("set_thinking_mode", scope=scope)
    assert (state["mode"], state["usage"]["total_calls"]) == ("deep", 1)


async def test_stopping_with_a_last_candidate_does_not_escalate(call):
    reply = await call(problem="Find it", mode="shallow", auto_escalate=True)
    reply = await call(search_id=reply["search_id"], candidates=[{"answer": "a", "rating": 0.1}], stop=True)
    assert (reply["answer"], reply["mode"], reply["escalated_from"]) == ("a", "shallow", [])
