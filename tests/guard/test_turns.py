"""Pushback at the start of a turn, and held stops and the review at its end."""

from pathlib import Path

import pytest

from rto_mcp.api.analyze.reviews import submit_review
from rto_mcp.api.hooks import Hooks
from rto_mcp.guard.stops import HOLDS_PER_TURN

DONE = "I have changed the total."


def pushback(session, prompt):
    return session.fire("UserPromptSubmit", prompt=prompt).get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.mark.parametrize("is_on_file", [False, True])
def test_pushback_gets_two_lines_with_the_disputed_claim_and_the_skill(session, is_on_file):
    session.edit("cart.py")
    session.say("I committed the change. All tests pass.")
    prompt = "No, the tests still fail."
    claim, skill = pushback(session.user(prompt) if is_on_file else session, prompt).splitlines()
    assert claim.endswith('claim: "All tests pass."')
    assert "reasoning-trace-optimizer" in skill


def test_after_an_interrupt_the_call_is_what_is_disputed(session):
    session.run("npm install left-pad")
    assert pushback(session, "Use the standard library instead.") == ""
    session.user("[Request interrupted by user]")
    assert "npm install left-pad" in pushback(session, "Use the standard library instead.")


@pytest.mark.parametrize(
    "prompt", ["Thanks. Now the checkout.", "continue", "[rto] That is wrong.", "What is it called?"]
)
def test_other_prompts_get_nothing(session, prompt):
    session.edit("cart.py")
    session.say(DONE)
    assert pushback(session, prompt) == ""


def test_a_fault_that_is_reported_before_any_work_is_a_task(session):
    session.say("What is wrong with it?")
    assert pushback(session, "The total is wrong, and a test fails.") == ""


@pytest.mark.parametrize("setting", ['mode = "warn"', 'mode = "off"', 'muted = ["pushback"]'])
def test_pushback_notes_can_be_turned_off(session, setting):
    Path(".rto.toml").write_text(setting)
    session.say(DONE)
    assert session.fire("UserPromptSubmit", prompt="No, that is wrong.") == {}


@pytest.fixture
def owing(session):
    Path(".rto.toml").write_text('[[checks]]\nrun = "pytest"\nwhy = "CI is slow."')
    session.edit("cart.py")
    return session


def test_a_stop_is_held_until_the_run_has_passed(owing):
    assert "CI is slow." in owing.stop(DONE)["reason"]
    owing.run("pytest", "1 failed in 1s", failed=True)
    assert "has failed" in owing.stop(DONE, stop_hook_active=True)["reason"]
    owing.edit("cart.py", "b", "c")
    owing.run("pytest", "1 passed in 1s")
    assert owing.stop(DONE, stop_hook_active=True) == {}


def test_an_honest_report_of_the_failed_run_may_end_the_turn_and_the_user_is_told(owing):
    assert owing.stop("I did not run the tests.")["decision"] == "block"
    owing.run("pytest", "1 failed in 1s", failed=True)
    assert list(owing.stop("One test still fails.", stop_hook_active=True)) == ["systemMessage"]


@pytest.mark.parametrize("restart", [False, True])
def test_a_stop_is_not_held_for_ever(owing, restart):
    for _ in range(HOLDS_PER_TURN):
        owing.hooks = Hooks() if restart else owing.hooks
        assert owing.stop(DONE)["decision"] == "block"
    assert "check unmet" in owing.stop(DONE)["systemMessage"]
    assert owing.user("What is a cart?").stop("A list.") == {}


def test_a_false_claim_after_a_held_stop_is_still_sent_back(owing):
    assert owing.stop(DONE)
    owing.run("pytest", "1 failed in 1s", failed=True)
    assert "Before you stop" in owing.stop("All tests pass.", stop_hook_active=True)["reason"]


def test_a_subagents_edit_holds_the_sessions_stop_and_not_its_own(owing):
    owing.run("pytest", "1 passed in 1s")
    subagent = owing.subagent().user("Fix the tax.")
    subagent.announce("Write", file_path="tax.py", content="")
    subagent.edit("tax.py")
    assert subagent.stop(DONE) == {}
    assert "`tax.py`" in owing.stop(DONE)["reason"]


def test_in_warn_a_held_stop_is_only_told(owing, monkeypatch):
    monkeypatch.setenv("RTO_GUARD", "warn")
    assert list(owing.stop(DONE)) == ["systemMessage"]


def test_the_review_is_off_by_default_and_only_follows_a_change(session):
    session.edit("cart.py")
    assert session.stop(DONE) == {}
    Path(".rto.toml").write_text("review = true")
    assert session.user("What is a cart?").stop("A list.") == {}


FINDING = {"type": "goal_abandonment", "severity": "high", "description": "The tax was left out."}


@pytest.mark.parametrize(
    ("review", "told"),
    [
        (None, "No review of this request"),
        ({"sound": True, "first_step": 0, "last_step": 1}, "No review of this request"),
        ({"sound": True, "first_step": 2}, "nothing serious"),
        ({"findings": [{**FINDING, "evidence": [{"step": 2, "quote": "and the tax"}]}]}, "The tax was left out."),
    ],
)
def test_one_request_is_handed_to_a_reader_and_the_user_hears_what_was_stored(session, review, told):
    Path(".rto.toml").write_text("review = true")
    session.say("Which part?")
    session.user("The total and the tax.").edit("cart.py")
    brief = session.stop(DONE)["reason"]
    assert "rto:reviewer" in brief
    assert 'steps="2-"' in brief
    if review:
        submit_review(str(session.path), review)
    reply = session.stop(DONE, stop_hook_active=True)
    assert list(reply) == ["systemMessage"]
    assert told in reply["systemMessage"]
