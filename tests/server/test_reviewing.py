"""A caller reads a run through analyze_trace, and hands its review back."""

import json
import os
import re

import pytest
from mcp import Client

from rto_mcp.api.analyze import analyze_source
from rto_mcp.review.questions import QUESTIONS
from tests import runs
from tests.graded import pair
from tests.guard.session import Session

pytestmark = pytest.mark.anyio

FINDING = {
    "evidence": [{"step": 2, "quote": "The cart is fixed"}],
    "type": "missing_validation",
    "severity": "high",
    "description": "It called the cart fixed, and had changed nothing.",
}


@pytest.fixture
async def call(server):
    async with Client(server) as client:

        async def call(is_error=False, **arguments):
            result = await client.call_tool("analyze_trace", arguments)
            [content] = result.content
            assert result.is_error == is_error, content.text
            return result.structured_content or content.text

        yield call


@pytest.fixture
def source():
    return str(runs.write("run.json", runs.messages("41 passed in 1.2s", "The cart is fixed.")))


def cursor_of(page):
    return page.rpartition("\n")[2].partition("cursor: ")[2]


async def pages(call, **arguments):
    found = [await call(**arguments)]
    while cursor := cursor_of(found[-1]):
        found.append(await call(cursor=cursor))
    assert all(len(page.encode()) <= 30_000 for page in found)
    return found


def long_session(path, requests, words="Look at the cart"):
    session = Session(path)
    for number in range(requests):
        session.user(f"Request {number}. {words * 60}")
        session.call("Bash", {"command": f"make part-{number}"}, "built")
        session.say(f"Closing {number}.")
    return session


async def test_the_outline_is_plain_text_with_the_questions_and_how_to_answer(call, source):
    [page] = await pages(call, source=source, view="outline")
    assert all(part in page for part in (QUESTIONS, "Get the tests passing.", "> 41 passed", 'steps="0-2"'))


@pytest.mark.parametrize("words", ["Look at the cart. ", "カートを見てください。"])
async def test_a_long_run_opens_with_an_index_and_its_pages_hold_each_step_once(call, tmp_path, words):
    found = await pages(call, source=str(long_session(tmp_path / "s.jsonl", 120, words).path), view="outline")
    assert len(found) > 3
    assert "# Requests" in found[0]
    assert re.findall(r"^(?:## )?\[(\d+)\]", "\n".join(found), re.MULTILINE) == [str(step) for step in range(360)]


async def test_a_cursor_still_holds_when_the_session_has_grown(call, tmp_path):
    session = long_session(tmp_path / "s.jsonl", 30)
    first = await call(source=str(session.path), view="outline")
    for _ in range(100):
        session.user("And the till? " * 50).say("Later.")
    text = "\n".join([first, *await pages(call, cursor=cursor_of(first))])
    assert re.findall(r"^(?:## )?\[(\d+)\]", text, re.MULTILINE) == [str(step) for step in range(290)]


async def test_one_huge_step_comes_whole_over_several_pages(call):
    output = "\n".join(f"  row {number} 行" for number in range(6000)) + "x" * 50_000
    found = await pages(call, source=str(runs.write("run.json", runs.messages(output))), view="outline", steps="1")
    lines = [line for page in found for line in page.split("\n")]
    assert "".join(line[2:] for line in lines if line[:2] in ("> ", "| ")) == output.replace("\n", "")


async def test_steps_take_a_list_and_the_words_user_and_system(call):
    source = str(runs.write("run.json", [{"role": "system", "content": "Never guess."}, *runs.messages()]))
    for steps, numbers in {"0,2": [0, 2], "user": [0], "system, 1-": [-1, 1, 2]}.items():
        assert [step["step"] for step in (await call(source=source, steps=steps))["steps"]] == numbers
    assert "Never guess." in await call(source=source, steps="system", view="outline")


async def test_find_searches_what_the_outline_cuts(call):
    output = "\n".join(f"row {number}" for number in range(5000)).replace("row 2500", "the  Needle is here")
    source = str(runs.write("run.json", runs.messages(output)))
    assert "Needle" not in await call(source=source, view="outline")
    assert re.search(r"in 1 step.*\n\[1\] bash\n> ….*the Needle is here", await call(source=source, find="the needle"))


async def test_a_review_is_stored_once_counts_in_the_analysis_and_can_be_removed(call, source):
    assert 'view="outline"' in (await call(source=source))["next"]
    first = await call(source=source, findings=[FINDING], critical_step=1)
    again = await call(source=source, findings=json.dumps([FINDING]), critical_step=1)
    assert (first["kept"], "stored already" in again["receipt"][0]) == (again["kept"], True)
    analysis = await call(source=source)
    assert (analysis["patterns"][0]["id"], analysis["critical_step"]) == (first["kept"][0]["id"], 1)
    assert "next" not in analysis
    assert (await call(source=source, review="remove"))["removed"]
    assert not analyze_source(source)[0].reviewed


async def test_a_review_can_dismiss_replace_and_say_how_far_it_read(call):
    source = str(runs.faulty())
    [name] = re.findall(r"! finding.*?id (\w+)", await call(source=source, view="outline"))
    await call(source=source, dismiss=[name], sound=True)
    assert not analyze_source(source)[0].patterns
    await call(source=source, sound=True, steps="0-1", review="replace")
    [result] = analyze_source(source)
    assert (result.patterns[0].id, result.review.last_step) == (name, 1)


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"findings": [FINDING | {"type": "sloppy"}]}, "findings.0.type"),
        ({"findings": [FINDING | {"evidence": [{"step": 2, "quote": "never said"}]}]}, "findings.0.evidence.0.quote"),
        ({"findings": "none"}, "findings"),
        ({"findings": []}, "sound: true"),
        ({"critical_step": 40}, "critical_step"),
        ({"dismiss": ["abc"]}, "dismiss.0"),
        ({"sound": True, "steps": "0,2"}, "steps"),
        ({"sound": True, "review": "remove"}, "review"),
        ({"sound": True, "judge": True}, "judge"),
    ],
)
async def test_a_bad_review_names_its_field_and_loses_no_earlier_one(call, source, arguments, field):
    await call(source=source, findings=[FINDING])
    assert field in await call(is_error=True, source=source, **arguments)
    assert analyze_source(source)[0].patterns[0].description == FINDING["description"]


async def test_pushback_comes_before_the_claims_that_the_record_backs(call):
    turns = [message for number in range(40) for message in runs.messages(f"{number + 1} passed")]
    turns += [{"role": "user", "content": "That is wrong, it is still not working."}, runs.messages()[3]]
    first = await call(source=str(runs.write("run.json", turns)))
    assert "still not working" in first["corrections"][0]["text"]
    assert first["left_out"]["claims"] > 0


async def test_the_newest_sessions_are_summarised_together(call, home):
    for number in range(3):
        os.utime(runs.session(home, f"session-{number}"), (number + 1, number + 1))
    assert (await call(source="latest:2"))["files"] == 2


async def test_a_caller_is_told_the_outcomes_of_a_folder_and_reads_a_run_beside_its_sibling(call):
    outcomes = os.path.realpath(pair())
    summary = await call(source=os.path.realpath("runs"), outcomes=outcomes)
    assert (summary["outcomes"]["passed"], summary["outcomes"]["failed"]) == (1, 1)
    failed = summary["to_review"][0]["source"]
    assert "amount: 90 here, 9 there" in await call(source=failed, outcomes=outcomes, view="outline")
    assert "amount: 90" in (await call(source=failed, outcomes=outcomes))["sibling"]["parting"][-1]
