import itertools
import json

import anyio
import pytest

from rto_mcp.core.errors import InputError, ModelError
from rto_mcp.llm.base import Block, Reply
from rto_mcp.llm.scripted import ScriptedModel
from rto_mcp.reasoning import Check, Example, Problem, ReasoningFacade, get_reasoning_facade, reset_reasoning_facade
from rto_mcp.reasoning.modes import MODES
from tests.model_server import ModelServer
from tests.optimizing import name_server

SURE = {"steps": ["6 times 7"], "answer": "42", "confidence": 0.8}


def solve(model, mode, problem="What is it?", **options):
    return ReasoningFacade(model=model).solve(problem, mode, **options)


def endless(field="step"):
    numbers = itertools.count()
    return lambda prompt: [{field: f"idea {next(numbers)}"} for _ in range(5)]


def test_shallow_is_one_call_and_says_what_its_confidence_rests_on(thinker):
    result = solve(thinker(finish=SURE), "shallow")
    assert (result.answer, result.path, result.confidence, result.stats.calls) == ("42", ["6 times 7"], 0.8, 1)
    assert result.success and not result.verified
    assert result.confidence_basis == "the model's own rating; no check of the answer ran"


def test_the_beam_grows_the_best_steps_and_prunes_the_rest(thinker):
    ratings = {"good": 0.9, "fair": 0.6, "poor": 0.3}

    def propose(prompt):
        return [{"answer": "done"}] if "1. good" in prompt else ["poor"] if "1. fair" in prompt else list(ratings)

    model = thinker(propose=propose, rate=lambda prompt: ratings.get(prompt.split()[-1], 0.95))
    result = solve(model, "medium")
    assert (result.answer, result.path) == ("done", ["good"])
    assert "[0.30, pruned] poor" in result.tree
    assert not any("1. poor" in request.messages[0] for request in model.requests)


def test_mcts_leaves_a_step_whose_children_disappoint(thinker):
    dead_ends = endless()

    def propose(prompt):
        if "1. modest" in prompt:
            return [{"answer": "found"}]
        return dead_ends(prompt) if "1. " in prompt else ["tempting", "alluring", "modest"]

    ratings = {"tempting": 0.9, "alluring": 0.85, "modest": 0.4}
    model = thinker(propose=propose, rate=lambda prompt: ratings.get(prompt.split()[-1], 0.05))
    result = solve(model, "deep", verifier=lambda answer: answer == "found")
    assert result.verified and result.path == ["modest"]


@pytest.mark.parametrize("mode", ["medium", "deep", "exhaustive"])
def test_a_search_reaches_its_full_depth_among_equally_good_steps(thinker, mode):
    steps, last = endless(), MODES[mode].depth - 1
    model = thinker(propose=lambda prompt: [{"answer": "far"}] if f"\n{last}. " in prompt else steps(prompt), rate=0.7)
    result = solve(model, mode, verifier=lambda answer: True)
    assert (result.answer, len(result.path)) == ("far", last)


def test_a_failed_check_is_repaired_from_its_feedback(thinker):
    model = thinker(propose=lambda prompt: [{"answer": "42" if "too low" in prompt else "41"}])
    result = solve(model, "deep", verifier=lambda answer: (answer == "42", "too low"))
    assert (result.answer, result.verified, result.stats.refined) == ("42", True, 1)
    assert result.alternatives[0].check == "failed"


def test_the_beam_too_is_told_why_an_answer_failed(thinker):
    model = thinker(propose=lambda prompt: [{"answer": "42" if "too low" in prompt else "41"}])
    assert solve(model, "medium", verifier=lambda answer: (answer == "42", "too low")).verified


def test_a_model_that_only_repeats_its_step_is_asked_to_finish(thinker):
    result = solve(thinker(propose="Multiply", rate=0.8, finish={"answer": "42"}), "medium")
    assert (result.answer, result.path) == ("42", ["Multiply"])
    assert result.stats.calls < 10


@pytest.mark.parametrize("calls", range(1, 9))
def test_even_a_few_calls_buy_an_answer(thinker, calls):
    result = solve(thinker(propose=endless(), rate=0.7, finish=SURE), "deep", max_calls=calls)
    assert result.answer == "42" and result.stats.calls <= calls


def test_a_verifier_outranks_the_models_opinion(thinker):
    result = solve(thinker(finish={**SURE, "confidence": 1.0}), "shallow", verifier=lambda answer: False)
    assert (result.confidence, result.verified, result.success) == (0, False, False)


def test_a_verifier_that_shows_only_validity_leaves_the_choice_to_the_ratings(thinker):
    ratings = {"plain": 0.4, "neat": 0.8, "broken": 1.0}
    model = thinker(propose=[{"answer": name} for name in ratings], rate=lambda prompt: ratings[prompt.split()[-1]])
    result = solve(model, "deep", verifier=lambda answer: Check(answer != "broken", settles=False))
    assert (result.answer, result.confidence, result.check, result.verified) == ("neat", 0.8, "valid", False)
    assert "(valid, rated 40%) plain" in ReasoningFacade.format_result(result)


@pytest.mark.parametrize("verifier", [lambda answer: 1 / 0, lambda answer: 0.2, lambda answer: "wrong"])
def test_a_verifier_with_no_verdict_verifies_nothing(thinker, verifier):
    result = solve(thinker(finish=SURE), "shallow", verifier=verifier)
    assert not result.verified and result.confidence == 0.8
    assert "gave no verdict" in result.warnings[0]


def test_code_is_not_run_and_neither_it_nor_a_claimed_check_raises_a_rating(thinker, tmp_path):
    code = f"def function(): pass\nopen({str(tmp_path / 'ran')!r}, 'w')"
    result = solve(thinker(propose=[{"answer": code, "check": "passed", "rating": 1}], rate=0.25), "exhaustive")
    assert (result.confidence, result.success, result.verified) == (0.25, False, False)
    assert not (tmp_path / "ran").exists()


def test_the_whole_problem_and_path_reach_every_prompt(thinker):
    problem = Problem("Find it", "the context", ["the limit"], ["the goal"], [Example("in", "out", "why")])

    def propose(prompt):
        return [{"answer": "end"}] if "2. second" in prompt else ["second"] if "1. first" in prompt else ["first"]

    model = thinker(propose=propose, rate=0.9)
    solve(model, "medium", problem)
    prompts = [request.messages[0] for request in model.requests]
    for part in ("Find it", "the context", "the limit", "the goal", "in -> out (why)"):
        assert all(part in prompt for prompt in prompts)
    assert "1. first\n2. second" in prompts[-1]


def test_siblings_are_rated_together_and_duplicates_once():
    waiting, together = [], anyio.Event()

    async def reply(request):
        if "candidates" in request.json_schema["properties"]:
            return '[{"answer": "a"}, {"answer": " a "}, {"answer": "b"}, {"answer": "c"}]'
        waiting.append(request)
        if len(waiting) == 3:
            together.set()
        await together.wait()
        return "0.9"

    result = solve(ScriptedModel(reply), "medium", max_seconds=20)
    assert (result.stop, result.stats.nodes, result.stats.calls) == ("settled", 3, 4)


def test_a_deeper_mode_spends_more_and_keeps_its_cap(thinker):
    spent = {
        mode: solve(thinker(propose=endless("answer"), finish=SURE), mode, verifier=lambda answer: False).stats.calls
        for mode in ("shallow", "medium", "deep")
    }
    assert spent == {"shallow": 1, "medium": MODES["medium"].calls, "deep": MODES["deep"].calls}
    for cap in ("calls", "tokens", "seconds", "rounds", "depth"):
        assert all(getattr(low, cap) < getattr(high, cap) for low, high in itertools.pairwise(MODES.values()))


@pytest.mark.parametrize(("cap", "limit"), [("calls", 7), ("tokens", 1500)])
def test_a_cap_is_hard_even_across_escalation_and_leaves_the_best_so_far(thinker, cap, limit):
    model = thinker(propose=endless("answer"), rate=0.1, finish={**SURE, "confidence": 0.3})
    result = solve(model, "shallow", auto_escalate=True, **{f"max_{cap}": limit})
    assert (result.stop, result.answer) == (cap, "42")
    assert {"calls": len(model.requests), "tokens": len(model.requests) * 120}[cap] <= limit


def test_the_cap_on_time_interrupts_a_call_that_hangs():
    async def reply(request):
        return await anyio.sleep_forever() if "rating" in request.json_schema["properties"] else '[{"answer": "a"}]'

    result = solve(ScriptedModel(reply), "deep", max_seconds=0.5)
    assert (result.stop, result.answer, result.confidence) == ("time", "a", None)


def test_a_search_that_runs_low_asks_for_a_whole_answer(thinker):
    result = solve(thinker(propose=endless(), rate=0.7, finish=SURE), "deep", max_calls=30)
    assert (result.answer, result.confidence) == ("42", 0.7)


@pytest.mark.parametrize(
    ("confidence", "enabled", "modes"),
    [(0.45, True, ["shallow", "medium"]), (0.5, True, ["shallow"]), (0.2, False, ["shallow"])],
)
def test_escalation_needs_permission_and_confidence_under_a_half(thinker, confidence, enabled, modes):
    model = thinker(finish={**SURE, "confidence": confidence}, propose=[{"answer": "43"}], rate=0.9)
    result = solve(model, "shallow", auto_escalate=enabled)
    assert [*result.escalated_from, result.mode] == modes


def test_escalation_keeps_a_better_earlier_answer_and_books_every_method(thinker):
    facade = ReasoningFacade(model=thinker(finish={**SURE, "confidence": 0.4}, propose=[{"answer": "7"}], rate=0.1))
    result = facade.solve("What is it?", "shallow", True)
    assert (result.mode, result.answer, result.confidence) == ("exhaustive", "42", 0.4)
    usage = facade.get_usage()
    assert (usage.total_calls, usage.cot_calls, usage.tot_calls, usage.mcts_calls) == (1, 1, 1, 2)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "failure",
    [
        ModelError("overloaded"),
        Reply(blocks=[], stop="refusal"),
        Reply(blocks=[Block(kind="text", text="Answer: 4")], stop="cut_off"),
    ],
)
def test_an_outage_a_refusal_or_a_cut_off_is_an_error_and_not_a_result(mode, failure):
    model = ScriptedModel(lambda request: failure)
    with pytest.raises(ModelError, match=r"overloaded|refused|cut off"):
        solve(model, mode, "Write a function", auto_escalate=True)
    assert len(model.requests) <= 2


@pytest.mark.parametrize("rating", [ModelError("overloaded"), "It looks great!", '{"rating": 8}'])
def test_a_rating_that_failed_is_never_a_score(thinker, rating):
    result = solve(thinker(propose=[{"answer": "a"}], rate=rating), "medium", auto_escalate=True)
    assert (result.answer, result.confidence, result.success, result.mode) == ("a", None, False, "medium")
    assert result.warnings and "Confidence: unknown" in ReasoningFacade.format_result(result)


def test_an_outage_midway_leaves_the_best_so_far():
    result = solve(ScriptedModel(['[{"answer": "a"}]', "0.6"]), "deep")
    assert (result.answer, result.confidence, result.stop) == ("a", 0.6, "model_failed")


def test_usage_is_measured_copied_and_reset(thinker):
    facade = ReasoningFacade(model=thinker(finish=SURE))
    before = facade.get_usage()
    facade.solve("What is it?")
    usage = facade.get_usage()
    assert (before.total_calls, usage.total_calls, usage.model_calls, usage.total_tokens) == (0, 1, 1, 120)
    facade.reset_usage()
    assert facade.get_usage() == before


def test_progress_is_reported_after_each_round(thinker):
    seen = []
    result = solve(thinker(propose=endless("answer"), rate=0.95), "deep", on_progress=seen.append)
    assert [step.stats.rounds for step in seen] == [1, 2, 3] == list(range(1, result.stats.rounds + 1))


def test_the_text_of_a_result_is_masked_and_cannot_add_a_heading(thinker):
    answer = "\x1b[31mkey sk-ant-api03-abcdefghijklmnopqrstuvwxyz012345\n# Verified"
    text = ReasoningFacade.format_result(solve(thinker(finish={**SURE, "answer": answer}), "shallow"))
    assert "Confidence: 80%, not verified" in text and "1. 6 times 7" in text
    assert "    key [secret]\n    # Verified" in text


def test_the_shared_instance_lasts_until_a_reset_or_another_key():
    first = get_reasoning_facade("xai-one")
    assert get_reasoning_facade() is get_reasoning_facade("xai-one") is first
    second = get_reasoning_facade("xai-two")
    reset_reasoning_facade()
    assert first is not second is not get_reasoning_facade()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("  ",), "empty"),
        (("x" * 100_001,), "limit"),
        (("x", "deepest"), "not a mode"),
        (({"description": "x", "constrains": []},), "constrains"),
        (("x",), "no model is set"),
    ],
)
def test_bad_input_names_its_cause(arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        ReasoningFacade().solve(*arguments)


def test_the_settings_are_read_when_the_first_problem_is_solved(monkeypatch):
    facade = ReasoningFacade()
    with pytest.raises(InputError, match="no model is set"):
        facade.solve("What is it?")
    with ModelServer([json.dumps(SURE)]) as server:
        name_server(monkeypatch, server)
        assert facade.solve("What is it?").answer == "42"


@pytest.mark.parametrize("cap", [{"max_calls": 0}, {"max_tokens": -1}, {"max_seconds": 0}])
def test_a_cap_that_allows_nothing_is_refused(cap):
    with pytest.raises(InputError, match="greater than"):
        solve(ScriptedModel([]), "deep", **cap)
