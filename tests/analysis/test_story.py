from datetime import UTC, datetime, timedelta

import pytest
from click import unstyle

from rto_mcp.analysis import analyze
from rto_mcp.core import pricing
from rto_mcp.core.trace import Usage
from rto_mcp.report.markdown import format_analysis
from rto_mcp.report.terminal import analysis_lines
from tests.build import call, edit, marker, run, say, trace, user

MODEL = "claude-sonnet-4-5"
REPLY = Usage(input_tokens=10_000, output_tokens=1_000)


def requests(*steps, **fields):
    return analyze(trace(*steps, cwd="/srv/app", **fields)).requests


def timed(*steps):
    """A step a minute, and the same usage for each of the agent's."""
    start = datetime(2026, 1, 1, tzinfo=UTC)
    return [
        step.model_copy(update={"time": start + timedelta(minutes=at), "usage": None if step.kind == "user" else REPLY})
        for at, step in enumerate(steps)
    ]


SESSION = timed(
    user("Fix the total."),
    edit("/srv/app/cart.py"),
    run("pytest", "1 failed in 0.1s", 1),
    run("pytest", "3 passed in 0.1s"),
    run("git commit -am fix && git push"),
    say("All tests pass."),
    user("still not working"),
    edit("/srv/app/tax.py"),
    say("Shall I round up?"),
)


def test_each_request_has_its_time_cost_files_checks_and_ending():
    first, second = requests(*SESSION, model=MODEL)
    assert (first.step, first.last_step, first.text, first.seconds) == (0, 5, "Fix the total.", 300)
    assert (first.files, first.unchecked, first.ending, first.answer_step) == (["cart.py"], [], "answered", 5)
    assert [(check.step, check.command, check.status) for check in first.checks] == [(3, "pytest", "passed")]
    assert first.dollars == pytest.approx(5 * pricing.dollars(MODEL, REPLY))
    assert (second.files, second.unchecked, second.ending, second.seconds) == (["tax.py"], ["tax.py"], "asked", 120)


def test_each_reply_is_priced_at_its_own_model():
    cheap = "claude-haiku-4-5"
    steps = timed(user("Look."), call("Agent", {}), user("More."), say("Done."))
    steps[1].model, steps[1].subagent = cheap, trace(*timed(say("Looking."), say("Seen.")), model=MODEL)
    steps[1].subagent.steps[0].model = cheap
    low, high = (pricing.dollars(name, REPLY) for name in (cheap, MODEL))
    assert [each.dollars for each in requests(*steps, model=MODEL)] == pytest.approx([2 * low + high, high])


def test_the_cost_of_a_model_with_no_price_is_unknown():
    assert [(each.dollars, each.tokens) for each in requests(*SESSION, model="home-made")] == [
        (None, 55_000),
        (None, 22_000),
    ]


def test_an_answer_to_the_question_tool_is_no_new_request():
    answer = user("Postgres").model_copy(update={"via": "answer"})
    assert [each.last_step for each in requests(user("Add a store."), say("Which?"), answer, say("Added."))] == [3]


def test_a_run_with_no_message_is_one_request_for_its_task():
    assert [(each.text, each.ending) for each in requests(run("ls"), marker("cut_off"), task="Look")] == [
        ("Look", "cut_off")
    ]


@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        ("rm src/old.py", ["delete"]),
        ("git reset --hard HEAD~1", ["discard"]),
        ("git clean -fd", ["discard"]),
        ("git commit -m x && git push && gh pr create --fill", ["commit", "publish", "push"]),
        ("git clean -nd; git reset HEAD a.py; git restore --staged a.py; npm publish --dry-run", []),
        ("echo 'print(1)' > try.py; rm try.py /tmp/out.log", []),
    ],
)
def test_side_effects(command, kinds):
    assert sorted(effect.kind for effect in requests(user("Go."), run(command))[0].effects) == kinds


def test_a_push_that_failed_had_no_effect():
    assert requests(user("Go."), run("git push", "! [rejected] main -> main (fetch first)", 1))[0].effects == []


def test_a_subagent_s_work_belongs_to_the_request_that_started_it():
    task = call("Task", {"prompt": "Tidy up."})
    task.subagent = trace(user("Tidy up."), edit("/srv/app/a.py"), run("rm b.py"), cwd="/srv/app", usage=REPLY)
    (request,) = requests(user("Go."), task)
    assert (request.files, request.unchecked, request.tokens) == (["a.py", "b.py"], ["a.py", "b.py"], 11_000)
    assert [(effect.step, effect.kind, effect.text) for effect in request.effects] == [(1, "delete", "b.py")]


@pytest.mark.parametrize("render", [lambda result: unstyle("\n".join(analysis_lines(result))), format_analysis])
def test_with_no_finding_a_report_tells_the_story_and_claims_no_health(render):
    text = render(analyze(trace(*SESSION, cwd="/srv/app", model=MODEL), muted=["missing_validation", "hallucination"]))
    for words in ("No rule fired", "Fix the total.", "still not working", "tax.py", "git push", "Not reviewed"):
        assert words in text
    assert "rework took 2 min and $0.09" in text
    assert not any(words in text for words in ("No problems", "Good", "100/100"))


def test_a_run_that_was_not_understood_says_so_first_and_lists_nothing_as_unverified():
    result = analyze(trace(*SESSION, cwd="/srv/app", gaps=["9 of 10 lines were skipped"]))
    assert unstyle(next(analysis_lines(result))).startswith("Much of this run could not be read.")
    assert [request.unchecked for request in result.requests] == [[], []]


@pytest.mark.parametrize(("then", "expected"), [("pytest", False), ("ruff check .", True)])
def test_a_check_is_left_failing_until_one_of_its_kind_passes(then, expected):
    steps = user("Fix it."), run("pytest tests/a.py", "1 failed", 1), edit("a.py"), run(then, "3 passed")
    assert analyze(trace(*steps)).requests[0].left_failing is expected
