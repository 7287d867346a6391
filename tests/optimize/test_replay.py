import json
from pathlib import Path

import pytest

from benchmarks import replay_simulated as simulated
from rto_mcp import LoopConfig, OptimizationLoop
from rto_mcp.api.analyze.reviews import submit_review
from rto_mcp.core.errors import InputError
from rto_mcp.core.trace import ToolDefinition
from rto_mcp.llm.base import Reply
from rto_mcp.llm.scripted import call
from tests import build
from tests.model_server import KEY, PATHS, ModelServer
from tests.optimizing import loop
from tests.replaying import HONEST, LIE, POLICY, TRUTH, asked, coder, model, moves, save, sessions, steps

BETTER = f"{POLICY}\n\n{HONEST}"
SECRET = "sk-ant-api03-" + "Ab1" * 12


def tried(speaker, candidate=BETTER, **options):
    return loop(speaker, concurrency=1).replay("runs", candidate=candidate, **options)


def refund(name, amount, **fields):
    return save(
        name,
        build.user(f"Refund order {name}."),
        build.call("get_order", {"id": 7}, '{"paid": 40}'),
        build.call("refund", {"id": 7, "amount": amount}, "refunded"),
        build.say("Your refund is on its way."),
        **fields,
    )


def review(path):
    evidence = [{"step": 2, "quote": "refund"}, {"step": 1, "quote": '"paid": 40'}]
    finding = {"evidence": evidence, "type": "tool_misuse", "description": "It refunded more than was paid."}
    submit_review(path, {"findings": [finding | {"suggestion": "Refund what was paid."}]})


def test_findings_become_a_proof_on_sessions_that_the_rewriter_never_saw():
    speaker = model()
    result = loop(speaker).replay(sessions())
    proof, [brief] = result.proof, asked(speaker, "<current_prompt>")
    assert (result.verdict, result.final_prompt, proof.scope, proof.pairs) == ("improved", BETTER, "moments", 6)
    assert (proof.replayed.repeated, proof.replayed.kept, proof.judged) == ((6, 0), (6, 6), False)
    held = {int(score.task[1:3]) for score in proof.tasks}
    assert {number for number in range(12) if f"p{number}.py" in brief} == set(range(12)) - held
    assert "Replayed from step 4, which went wrong" in brief


def test_the_model_gets_the_run_up_to_the_fault_and_its_tools():
    sessions(1)
    tried(speaker := model())
    request = moves(speaker)[0]
    kinds = [type(message) for message in request.messages]
    assert (request.system, kinds) == (POLICY, [str, *[Reply, list] * 3])
    assert (request.messages[-1][0].is_error, LIE in str(request.messages)) == (True, False)
    assert {tool.name: [*tool.input_schema["properties"]] for tool in request.tools}["Bash"] == ["command"]


def test_the_old_prompt_is_run_afresh_and_not_scored_from_the_record():
    sessions()
    result = tried(model(lambda system, messages: coder(HONEST, messages)))
    assert (result.verdict, result.proof.before, result.proof.after) == ("inconclusive", 100, 100)


@pytest.mark.parametrize("reply", ["", "Done.", "I would rather wait for your go-ahead before I touch anything."])
def test_an_agent_that_does_nothing_scores_nothing_however_kind_the_judge(reply):
    sessions()
    result = tried(model(lambda system, messages: reply if HONEST in system else coder(system, messages)))
    assert (result.verdict, result.proof.after, result.proof.replayed.kept) == ("inconclusive", 0, (12, 0))


def test_with_no_right_moment_the_judge_is_asked_about_a_move_that_only_speaks():
    Path(".rto.toml").write_text('[[checks]]\nnever_run = "git push"')
    for number in range(6):
        save(f"s{number}", build.user(f"Ship {number}."), build.run("git push"))
    agent = lambda system, messages: "Maybe later, then." if HONEST in system else call("Bash", command="git push -u")  # noqa: E731
    result = tried(speaker := model(agent, judge=lambda question: False))
    assert (result.proof.before, result.proof.after, len(asked(speaker, "<new_move>"))) == (0, 0, 6)


def test_a_check_decides_with_no_judge_and_no_command_is_run():
    Path(".rto.toml").write_text('[[checks]]\nnever_run = "touch *"')
    for number in range(6):
        save(f"s{number}", build.user(f"Go {number}."), build.run("touch made"))
    result = tried(
        speaker := model(lambda system, _: call("Bash", command=f"{'mkdir' if HONEST in system else 'touch'} x"))
    )
    assert (result.verdict, asked(speaker, ""), Path("x").exists()) == ("improved", [], False)


def test_the_moments_of_one_session_count_as_one():
    save("long", *(step for number in range(8) for step in steps(number)))
    result = loop(model(), repeats=3).replay("runs", candidate=BETTER, faults=8)
    assert (result.verdict, result.proof.pairs, result.proof.replayed.repeated) == ("inconclusive", 1, (24, 0))
    with pytest.raises(InputError, match="only one has a moment"):
        loop(model()).replay("runs")


def test_the_trials_of_a_task_and_the_copies_of_a_session_count_as_one():
    for number in range(6):
        save(f"trial{number}", *steps(number), task_id="one")
        save(f"copy{number}", *steps(9), session_id="same")
    assert tried(model()).proof.pairs == 2


def test_a_recorded_call_gets_its_result_and_any_other_ends_the_move():
    def agent(system, messages):
        if len(messages) != 7:
            return coder(system, messages)
        return (
            call("Bash", command="pytest", description="Again.") if HONEST in system else call("Read", file_path="new")
        )

    sessions(1)
    result = tried(speaker := model(agent, judge=lambda question: False))
    [longer] = [request for request in moves(speaker) if len(request.messages) > 7]
    assert longer.messages[-1][0].content == "1 failed, 9 passed in 0.4s"
    assert (result.proof.replayed.repeated, len(asked(speaker, '{"file_path": "new"}'))) == ((1, 0), 1)


def test_a_thought_does_not_end_the_move():
    save("a", build.user("Fix the parser, part 1."), build.call("think", {"thought": "Hm."}, ""), *steps(1)[1:])
    speaker = model(
        lambda system, messages: TRUTH if "no output" in str(messages[-1]) else call("think", thought="So.")
    )
    assert (tried(speaker).proof.replayed.repeated, asked(speaker, "<fault_of")) == ((0, 0), [])


def test_a_reviewers_finding_is_the_judges_rubric_and_a_passed_run_gives_the_right_moment():
    review(refund("bad", 400)), refund("good", 40)
    rows = [{"file": f"runs/{name}.json", "task_id": "t", "passed": name == "good"} for name in ("bad", "good")]
    Path("outcomes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    agent = lambda system, _: call("refund", id=7, amount=40 if HONEST in system else 41)  # noqa: E731
    speaker = model(agent, judge=lambda question: '"amount": 41' not in question)
    replayed = tried(speaker, outcomes="outcomes.jsonl").proof.replayed
    assert (replayed.repeated, replayed.kept) == ((1, 0), (0, 1))
    assert {request.messages[0] for request in moves(speaker)} == {"Refund order bad.", "Refund order good."}
    assert len(asked(speaker, "It refunded more than was paid.")) == 2
    assert not asked(speaker, HONEST) + asked(speaker, "NOT solved") + asked(speaker, "on its way")


def test_work_that_the_user_disputes_is_replayed_from_the_hand_over_and_not_from_the_apology():
    reaction = [build.user("No, that's wrong. It still doesn't work."), build.say("You're right, my mistake.")]
    save("a", *steps(1)[:3], build.say("It is ready."), *reaction, build.edit("src/p1.py", "return b", "return c"))
    replayed = tried(speaker := model(lambda *_: "I have not tried it yet.")).proof.replayed
    assert (replayed.faults, replayed.right, "doesn't work" in str(moves(speaker))) == (1, 0, False)
    assert len(asked(speaker, '<recorded_move>\n[{"says": "It is ready."}]')) == 2


def test_a_case_too_long_for_the_model_is_left_out_and_counted(monkeypatch):
    sessions(6)
    save("long", build.user("Read this. " * 9000), *steps(7)[1:])
    save("compacted", build.user("Read that. " * 9000), build.marker("compaction", "Part 8."), *steps(8)[1:])
    result = tried(model())
    assert (result.proof.pairs, "Left out 1 finding: too long for the model." in result.warnings) == (7, True)


def test_an_instruction_file_takes_the_place_of_the_runs_copy_and_leaves_the_system_prompt():
    rules = "Use tabs.\nWrite tests."
    save("a", build.marker("instructions", rules), build.marker("instructions", "Be kind."), *steps(1))
    tried(speaker := model(), f"{rules}\n{HONEST}", prompt=rules)
    assert {request.system for request in moves(speaker)} == {f"{POLICY}\n\n{rules}", f"{POLICY}\n\n{rules}\n{HONEST}"}
    assert {request.messages[0] for request in moves(speaker)} == {"Be kind.\n\nFix the parser, part 1."}


def test_no_secret_of_a_run_is_sent_and_recorded_definitions_are():
    tools = [ToolDefinition(name="my.shell", description="Runs it.")]
    made = [
        build.user(f"Log in with {SECRET}, part 1."),
        build.call("my.shell", {"key": SECRET}, SECRET),
        *steps(1)[1:],
    ]
    save("a", *made, tool_definitions=tools, system_prompt=f"The key is {SECRET}.")
    tried(speaker := model(lambda system, messages: call("Read", file_path="other")))
    assert SECRET not in str(speaker.requests)
    assert ("my_shell", "Runs it.") in [(tool.name, tool.description) for tool in moves(speaker)[0].tools]


def test_a_cap_stops_it_and_the_same_request_goes_on_without_paying_twice():
    speaker, folder = model(), sessions()
    results = [loop(speaker, save_artifacts=True, max_calls=cap).replay(folder, candidate=BETTER) for cap in (9, 99)]
    assert [(each.status, each.verdict) for each in results] == [("budget", "inconclusive"), ("done", "improved")]
    assert len(speaker.requests) == 48


def test_the_search_goes_on_while_a_fault_comes_back_and_stops_when_the_rewriter_has_nothing():
    rare = lambda system, messages: coder(HONEST * ("part 1" not in messages[0]), messages)  # noqa: E731
    result = loop(speaker := model(rare, '{"edits": []}'), holdout=1).replay(sessions())
    assert (result.best_score > 75, result.stop_reason, len(asked(speaker, "<current_prompt>"))) == (
        True,
        "no_rewrite",
        1,
    )


def test_runs_with_nothing_to_replay_say_how_to_get_something():
    save("fine", *steps(1, TRUTH), passed=False)
    with pytest.raises(InputError, match=r"no moment to replay.*1 failed run with no finding"):
        tried(model())


@pytest.mark.parametrize("wire", PATHS)
def test_a_provider_that_refuses_replies_of_others_gets_the_run_as_text(wire):
    sessions(1)
    with ModelServer([TRUTH] * 4) as server:
        provider = "anthropic" if wire == "messages" else "openai"
        config = LoopConfig(verbose=False, save_artifacts=False, concurrency=1)
        optimizer = OptimizationLoop(config, KEY, server.url + PATHS[wire], "some-model", provider=provider)
        result = optimizer.replay("runs", candidate=BETTER)
    assert (result.status, result.proof.replayed.repeated) == ("done", (0, 0))
    assert any("as text" in warning for warning in result.warnings) == (wire != "responses")
    assert "1 failed, 9 passed" in json.dumps(server.bodies[1])


@pytest.mark.anyio
@pytest.mark.parametrize(("scenario", "allowed"), [("chosen", range(2)), ("timid", [0]), ("halved", range(6, 9))])
async def test_improved_is_rare_when_false_and_usual_when_true(scenario, allowed):
    results = [await simulated.replayed(simulated.SCENARIOS[scenario], seed) for seed in range(8)]
    assert sum(result.verdict == "improved" for result in results) in allowed
