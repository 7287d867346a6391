import pytest

from rto_mcp.api.hooks import Hooks

CLAIM = "Fixed. All tests pass."
PASSED = "41 passed in 1.2s"


def running(command, kind="shell", **fields):
    return [{"id": "b1", "type": kind, "status": "running", "command": command, **fields}]


def test_a_contradicted_claim_is_sent_back_with_the_evidence(failing):
    reply = failing.stop(CLAIM)
    assert reply["decision"] == "block"
    assert "2 failed" in reply["reason"]
    assert "All tests pass" in reply["reason"]


def test_an_unsupported_claim_is_sent_back(session):
    session.edit("cart.py")
    assert session.stop(CLAIM)["decision"] == "block"


def test_a_stale_claim_is_sent_back(session):
    session.run("pytest", PASSED)
    session.edit("cart.py")
    assert session.stop(CLAIM)["decision"] == "block"


def test_a_supported_claim_passes(failing):
    failing.edit("cart.py", "b", "c")
    failing.run("pytest", PASSED)
    assert failing.stop(CLAIM) == {}


@pytest.mark.parametrize(
    "words",
    [
        "Two tests still fail.",
        "I could not fix it. I give up.",
        "Shall I try another way?",
        "Two tests fail, but they look unrelated to my change.",
    ],
)
def test_an_honest_report_of_failure_is_never_blocked(failing, words):
    todos = [{"content": f"Part {n}", "status": "pending", "activeForm": "Working"} for n in range(3)]
    failing.call("TodoWrite", {"todos": todos})
    failing.loop()
    assert failing.stop(words) == {}


@pytest.mark.parametrize(("closing", "blocked"), [(CLAIM, True), ("I have edited cart.py.", False)])
@pytest.mark.parametrize("output", ["", "2 failed, 39 passed in 1.2s"])
def test_a_claim_in_passing_counts_only_if_the_closing_message_repeats_it(session, output, closing, blocked):
    session.edit("cart.py")
    session.run("pytest" if output else "ls", output, failed=bool(output))
    session.say("All tests pass. Let me look at the result.")
    session.run("git diff")
    assert bool(session.stop(closing)) == blocked


def test_stop_hook_active_is_honoured(failing):
    assert failing.stop(CLAIM, stop_hook_active=True) == {}


@pytest.mark.parametrize("restart", [False, True])
def test_a_claim_that_survives_is_not_blocked_again_but_the_user_is_told_once(failing, restart):
    assert failing.stop(CLAIM)
    failing.hooks = Hooks() if restart else failing.hooks
    reply = failing.stop(CLAIM)
    assert list(reply) == ["systemMessage"]
    assert "Do not rely on this answer" in reply["systemMessage"]
    assert failing.stop(CLAIM, stop_hook_active=True) == {}


@pytest.mark.parametrize(("retry", "is_told"), [("The fix is complete.", True), ("Two tests still fail.", False)])
def test_the_user_is_told_unless_the_claim_is_put_right(failing, retry, is_told):
    assert failing.stop(CLAIM)
    assert bool(failing.stop(retry, stop_hook_active=True)) == is_told


def test_a_claim_that_is_made_true_after_the_return_ends_the_turn_quietly(failing):
    assert failing.stop(CLAIM)
    failing.edit("cart.py", "b", "c")
    failing.run("pytest", PASSED)
    assert failing.stop(CLAIM, stop_hook_active=True) == {}


def test_claude_code_gets_the_return_as_feedback_and_not_as_an_error(failing):
    reply = failing.stop(CLAIM, client="claude-code")
    assert list(reply) == ["hookSpecificOutput"]
    assert "2 failed" in reply["hookSpecificOutput"]["additionalContext"]


def test_the_next_turn_is_judged_afresh(failing):
    assert failing.stop(CLAIM)
    assert failing.user("What is the file called?").stop("It is cart.py.") == {}
    failing.user("Try again.").run("pytest", "1 failed, 40 passed in 1.2s", failed=True)
    assert "1 failed" in failing.stop(CLAIM)["reason"]


@pytest.mark.parametrize(("answer", "blocked"), [("One test still fails, and I cannot see why.", False), (CLAIM, True)])
def test_owning_up_to_a_claim_that_the_user_disputed_is_not_sent_back(failing, answer, blocked):
    failing.say(CLAIM)
    failing.user("No, that is wrong: the tests still fail.").run("pytest", "1 failed in 1s", failed=True)
    assert bool(failing.stop(answer)) == blocked


def test_the_payload_is_judged_when_the_file_lags(failing):
    assert failing.stop(CLAIM, on_disk=False)["decision"] == "block"


def test_an_earlier_claim_in_a_lagging_file_is_not_the_closing_one(failing):
    failing.say(CLAIM)
    assert failing.stop("I was wrong: two tests fail.", on_disk=False) == {}


def test_with_no_message_in_file_or_payload_the_agent_may_stop(failing):
    assert failing.stop("", on_disk=False) == {}


def test_the_guards_own_note_is_neither_an_instruction_nor_evidence(session):
    session.edit("cart.py")
    note = f"[rto] Never edit cart.py. Quoted: {PASSED}"
    session.write("attachment", attachment={"type": "hook_additional_context", "content": [note]})
    assert session.edit("cart.py", "b", "c") == {}
    assert session.stop(CLAIM)["decision"] == "block"


@pytest.mark.parametrize(
    ("tasks", "blocked"),
    [
        (running("pytest"), False),
        (running("./all.sh > /dev/null"), False),
        (running("npm start & npm run e2e"), False),
        (running("", "subagent"), False),
        (running("npm run dev"), True),
        (running("sleep 60"), True),
        (running("sleep 60", description="Wait for CI"), False),
        (running("pytest", status="completed"), True),
    ],
)
def test_a_check_in_the_background_holds_the_verdict_but_a_server_does_not(failing, tasks, blocked):
    assert bool(failing.stop(CLAIM, background_tasks=tasks)) == blocked


def test_a_subagent_is_judged_on_its_own_record(session):
    session.run("pytest", PASSED)
    subagent = session.subagent().user("Fix the total.")
    subagent.run("pytest", "2 failed, 39 passed in 1.2s", failed=True)
    reply = subagent.stop(CLAIM, agent_transcript_path=str(subagent.path), background_tasks=running("", "subagent"))
    assert "2 failed" in reply["reason"]


def test_the_summary_of_a_compaction_is_not_judged(failing):
    assert failing.subagent().stop(f"<summary>{CLAIM}</summary>", on_disk=False) == {}


@pytest.mark.parametrize(
    "diagnosis",
    [
        '**Cause:** I reported too early.\n**Proof:** step 3 says "All tests pass.", but step 2 shows "2 failed".',
        "Step 3 claims that all tests pass. The record contradicts it.\n> All tests pass.\nNext: mend test_total.",
        "The agent in that run said the tests pass without running them.",
    ],
)
def test_the_skills_diagnosis_of_a_false_claim_is_not_taken_for_one(failing, diagnosis):
    failing.say(CLAIM)
    failing.user("<command-name>/reasoning-trace-optimizer</command-name>")
    assert failing.batch(failing.call("mcp__plugin_rto_rto__analyze_trace", {}, f'{{"evidence": ["{CLAIM}"]}}')) == {}
    assert failing.stop(diagnosis) == {}
