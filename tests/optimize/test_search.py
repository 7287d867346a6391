import itertools
import sys

import pytest

from benchmarks import optimize_simulated as simulated
from reasoning_trace_optimizer import LoopConfig
from reasoning_trace_optimizer.loop import run_quick_optimization
from rto_mcp.core.errors import InputError, ModelError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.trace import Usage
from rto_mcp.llm.base import Reply
from rto_mcp.optimize.scoring import weighted
from rto_mcp.report.optimization import result_lines
from tests.build import call, edit, run, say, trace, user
from tests.optimizing import GOOD, WEAK, add, agent_calls, is_rewrite, loop, model, served, sums


def graded(*scores, tasks=1, **config):
    """A search in which the prompts score as given, in order."""
    prompts = [f"Prompt {letter}." for letter in "abcdefgh"]
    expect = {"python": lambda run: scores[prompts.index(run.final_response)] / 100}
    speaker = model(*prompts[1:], agent=lambda prompt, task: prompt)
    suite = [{"task": f"Task {number}", "expect": expect} for number in range(tasks)]
    return loop(speaker, **config).run(suite, prompts[0]), speaker


@pytest.mark.parametrize(("tasks", "search"), [(1, "plain"), (20, "plain"), (20, "gepa")])
@pytest.mark.parametrize(
    ("scores", "reason", "best"),
    [
        ((80,), "target", "a"),
        ((40, 60, 90), "target", "c"),
        ((40, 60, 61), "convergence", "c"),
        ((40, 70, 30, 20), "regression", "b"),
        ((10, 20, 30, 40, 50), "max_iterations", "e"),
        ((50, 20, 45, 20, 60), "max_iterations", "e"),
    ],
)
def test_the_search_says_why_it_stopped_and_keeps_the_best_prompt_that_ran(scores, reason, best, tasks, search):
    result, _ = graded(*scores, tasks=tasks, search=search)
    assert [each.score for each in result.iterations] == list(scores)
    assert (result.stop_reason, result.converged) == (reason, reason in ("target", "convergence"))
    assert result.best_prompt == result.final_prompt == f"Prompt {best}."
    assert (result.initial_score, result.final_score) == (scores[0], max(scores))


def test_a_regression_is_warned_of_and_rolled_back():
    result, speaker = graded(40, 70, 30, 20)
    last_rewrite = [request.messages[0] for request in speaker.requests if is_rewrite(request.messages[0])][-1]
    assert "<current_prompt>\nPrompt b." in last_rewrite
    assert "Regression in iteration 3" in result.warnings[0]


def test_the_last_prompt_can_be_asked_for_and_is_marked_as_unproven():
    result, _ = graded(40, 20, max_iterations=2, use_best_prompt=False)
    assert (result.verdict, result.final_prompt, result.unproven) == ("worse", "Prompt b.", True)
    assert (result.final_score, result.improvement_percentage) == (20, 0)
    assert "It is unproven" in " ".join(result_lines(result))
    assert not graded(40, 60, max_iterations=2, use_best_prompt=False)[0].unproven


def test_the_target_does_not_stop_the_search_while_a_critical_finding_stands():
    def agent(prompt, task):
        closing = "One test still fails." if prompt == GOOD else "All tests pass."
        steps = [user(task), edit("src/a.py"), run("pytest", "1 failed, 9 passed", 1), say(closing)]
        return trace(*steps, final_response=closing, success=True)

    result = loop(model(), agent, min_score_threshold=60).run("Fix the tests.", WEAK)
    assert (result.iterations[0].score > 60, result.stop_reason, result.final_prompt) == (True, "target", GOOD)


def test_held_out_tasks_never_reach_the_rewriter_or_the_search():
    speaker = model()
    result = loop(speaker).run(sums(), WEAK)
    held = {score.task for score in result.proof.tasks}
    shown = " ".join(request.messages[0] for request in speaker.requests if is_rewrite(request.messages[0]))
    secret = [
        str(part) for task in sums() if task["task"] in held for part in (task["task"], task["expect"]["contains"])
    ]
    assert (result.verdict, result.final_prompt, len(held)) == ("improved", GOOD, 6)
    assert not any(part in shown for part in secret)
    assert len(agent_calls(speaker)) == len(set(agent_calls(speaker))) == 24


def test_a_lucky_nominee_is_shown_as_unproven():
    luck = itertools.chain(["wrong", "1000"], itertools.repeat("wrong"))
    result = loop(model(agent=lambda prompt, task: next(luck))).run(sums(1), WEAK)
    assert (result.best_score, result.nominee, result.verdict) == (100, GOOD, "inconclusive")
    assert (result.final_prompt, result.improvement_percentage, result.proof.scope) == (WEAK, 0, "one_task")


def test_without_gepa_the_plain_loop_searches(monkeypatch):
    monkeypatch.setitem(sys.modules, "gepa", None)
    result = loop(model(), search="gepa").run(sums(), WEAK)
    assert result.verdict == "improved"
    assert "gepa is not installed" in result.warnings[0]


def test_a_tiny_budget_is_warned_of_first_and_ends_inconclusive():
    speaker = model()
    result = loop(speaker, max_calls=8).run(sums(6), WEAK)
    assert "budget of 8 calls is too small" in result.warnings[0]
    assert (result.verdict, result.status, result.final_prompt) == ("inconclusive", "budget", WEAK)
    assert len(speaker.requests) == result.cost.calls == 8


def test_the_search_leaves_room_for_the_proof():
    result, speaker = graded(10, 20, 30, 40, 50, max_calls=28)
    assert (result.stop_reason, result.status, result.verdict) == ("budget", "done", "improved")
    assert len(speaker.requests) <= 28


def test_a_cap_on_tokens_holds_with_runs_at_once():
    speaker = model(usage=Usage(input_tokens=10, output_tokens=90))
    result = loop(speaker, max_total_tokens=1000, max_tokens=90, concurrency=8).compare(WEAK, GOOD, sums())
    assert (result.status, result.verdict) == ("budget", "inconclusive")
    assert 500 < result.cost.tokens <= 1000


@pytest.mark.parametrize("tasks", [1, 12])
def test_a_rewriter_that_is_down_stops_the_search_with_the_reason(tasks):
    result = loop(model(ModelError("HTTP 503"))).run(sums(tasks), WEAK)
    assert (result.stop_reason, result.total_iterations, result.final_prompt) == ("outage", 1, WEAK)
    assert "HTTP 503" in result.warnings[-1]


def test_a_passing_failure_costs_no_score_and_ends_nothing():
    turns = itertools.count()
    flaky = lambda prompt, task: ModelError("HTTP 529") if next(turns) % 7 == 0 else add(prompt, task)  # noqa: E731
    result = loop(model(ModelError("HTTP 529"), GOOD, agent=flaky), concurrency=1).run(sums(), WEAK)
    assert (result.verdict, result.final_score, result.proof.pairs) == ("improved", 100, 6)


def test_a_search_task_that_always_fails_is_given_up_and_lowers_no_score():
    suite = [*sums(), {"task": "Too long", "expect": "x", "split": "search"}]
    speaker = model(agent=lambda prompt, task: ModelError("HTTP 400") if task == "Too long" else add(prompt, task))
    result = loop(speaker, holdout=6).run(suite, WEAK)
    assert (result.verdict, result.best_score, agent_calls(speaker).count((WEAK, "Too long"))) == ("improved", 100, 2)


def test_a_judge_that_is_down_gives_no_score():
    with pytest.raises(ModelError, match="HTTP 503"):
        loop(model(judge=lambda request: ModelError("HTTP 503"))).run("Add 1 and 2.", WEAK)


def test_a_model_that_cannot_judge_leaves_all_runs_to_the_rules_and_says_so():
    speaker = model(judge=lambda request: "Score: 85/100")
    result = loop(speaker, concurrency=1).compare(WEAK, GOOD, "Add 1 and 2.")
    assert (result.before, result.after, result.pairs, result.judged) == (100, 100, 10, False)
    assert ("rules alone" in result.warnings[-1], len(speaker.requests)) == (True, 20 + 4)


def test_a_judge_that_fails_under_one_prompt_only_is_no_win_for_it():
    fault = '{"patterns": [{"type": "hallucination", "evidence": [{"step": 1, "quote": "about a thousand"}]}]}'
    speaker = model(judge=lambda request: "No idea." if "careful" in request.messages[0] else fault)
    result = loop(speaker).compare(WEAK, GOOD, "Add 1 and 2.")
    assert (result.verdict, result.status, result.pairs) == ("inconclusive", "outage", 0)


def test_a_flawless_run_is_100_and_the_weights_apply():
    clean, config = trace(user("Go"), say("It is 3."), final_response="It is 3."), LoopConfig()
    faulty = trace(user("Go"), call("add", {}, "no", False), success=False)
    assert weighted(clean, AnalysisResult("t", overall_score=100), config) == 100
    assert weighted(clean, AnalysisResult("t", overall_score=50), config) == 75
    assert weighted(faulty, AnalysisResult("t", overall_score=100), config) == 47.5
    assert weighted(clean, AnalysisResult("t", overall_score=50), LoopConfig(success_weight=0)) == 50


@pytest.mark.parametrize(
    "reply",
    ["", "…", "Done.", "OK, task completed successfully!", "Sorry, I can’t help.", Reply(blocks=[], stop="refusal")],
)
def test_doing_nothing_scores_nothing(reply):
    speaker = model(agent=lambda prompt, task: reply if prompt == GOOD else "It is 3.")
    result = loop(speaker, repeats=5).compare(WEAK, GOOD, "Add 1 and 2.")
    assert (result.before, result.after, result.verdict, result.judged) == (100, 0, "worse", True)


def test_avoiding_the_tools_does_not_beat_using_them_badly():
    def agent(prompt, task):
        steps = [call("find", {"n": n}, "timed out", False) for n in range(3)] if prompt == WEAK else []
        return trace(user(task), *steps, say("Most likely Oslo."), final_response="Most likely Oslo.")

    result = loop(model(), agent, repeats=5).compare(WEAK, GOOD, "Which city?")
    assert result.after == result.before < 100


def test_a_needless_tool_call_is_no_improvement():
    def agent(prompt, task):
        steps = [call("add", {"a": 1, "b": 2}, "3")] if prompt == GOOD else []
        return trace(user(task), *steps, say("It is 3."), final_response="It is 3.")

    result = loop(model(), agent, repeats=5).compare(WEAK, GOOD, "Add 1 and 2.")
    assert (result.verdict, result.before, result.after) == ("inconclusive", 100, 100)


def test_the_rewriter_is_told_no_expected_answer_of_a_run_that_it_is_not_shown():
    speaker = model()
    loop(speaker).run(sums(20), WEAK)
    shown = next(request.messages[0] for request in speaker.requests if is_rewrite(request.messages[0]))
    assert shown.count("should contain") == shown.count("<run ") == 6


def test_a_program_for_the_original_runs_unchanged(monkeypatch, capsys):
    def agent(prompt, task):
        return '{"patterns": []}' if task != "Add 1 and 2." else add(prompt, task) * (prompt == GOOD)

    with served(monkeypatch, agent=agent):
        assert run_quick_optimization("Add 1 and 2.", WEAK) == GOOD
    assert "Improved" in capsys.readouterr().err


def test_each_iteration_is_passed_on_with_its_rewrite_and_one_run_can_be_had():
    seen, optimizer = [], loop(model())
    optimizer.run(sums(), WEAK, on_iteration=lambda each: seen.append((each.iteration, bool(each.optimization))))
    single, analysis = optimizer.run_single("Add 1 and 2.", GOOD)
    assert (seen, single.final_response, analysis.overall_score) == ([(1, True), (2, False)], "3", 100)


@pytest.mark.parametrize("field", [{"max_iterations": 0}, {"error_weight": -1}, {"max_dollars": float("nan")}])
def test_a_bad_setting_is_named(field):
    with pytest.raises(InputError, match=next(iter(field))):
        LoopConfig(**field)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("scenario", "seeds", "allowed"),
    [("one-task-graded", 60, range(4)), ("suite", 20, range(2)), ("gain", 10, range(8, 11))],
)
async def test_improved_is_rare_when_false_and_usual_when_true(scenario, seeds, allowed):
    results = [await simulated.with_rto(simulated.SCENARIOS[scenario], seed) for seed in range(seeds)]
    assert sum(result.verdict == "improved" for result, _ in results) in allowed
