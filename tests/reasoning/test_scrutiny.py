import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rto_mcp.core.errors import InputError
from rto_mcp.reasoning import Problem, ReasoningResult, caller_driver
from rto_mcp.reasoning.candidates import read_candidates
from rto_mcp.reasoning.modes import MODES
from rto_mcp.reasoning.search import Search


def after(*rounds, mode="deep"):
    search = Search(problem=Problem("Find it"), modes=[mode])
    caller_driver.begin(search)
    for candidates in rounds:
        assert not search.stop
        caller_driver.advance(search, read_candidates(candidates))
    return search


def asked(search):
    return [(task.action, search.tree.nodes[task.parent].text) for task in search.tasks]


def answer(text, rating, **more):
    return {"answer": text, "rating": rating, **more}


def step(text, rating, **more):
    return {"step": text, "rating": rating, **more}


def objection(rating, **more):
    return {"objection": "It is slow", "rating": rating, **more}


@pytest.mark.parametrize("mode", ["medium", "deep"])
def test_a_valid_design_does_not_beat_a_better_one(mode):
    first = [answer("plain", 0.4, check="valid"), answer("neat", 0.85)]
    assert asked(after(first, mode=mode)) == [("challenge", "neat")]
    result = ReasoningResult.of(after(first, objection(0.9, check="valid"), mode=mode))
    assert (result.answer, result.confidence, result.verified, result.stop) == ("neat", 0.9, False, "settled")
    assert result.objection == "It is slow" and "not to be the best" in result.confidence_basis


def test_a_valid_design_wins_when_the_better_one_fails():
    search = after([answer("plain", 0.4, check="valid"), answer("neat", 0.85)], {"check": "failed"})
    assert (search.best.answer, asked(search)) == ("plain", [("challenge", "plain")])


def test_a_check_that_settles_ends_the_search_and_says_what_it_outranked():
    result = ReasoningResult.of(after([answer("plain", 0.4, check="passed"), answer("neat", 0.85)]))
    assert (result.answer, result.verified) == ("plain", True) and "rated higher" in result.confidence_basis


@pytest.mark.parametrize("mode", ["medium", "deep", "exhaustive"])
@pytest.mark.parametrize("reply", [{"check": "passed"}, objection(0.95), answer("42", 0.95, objection="None holds")])
def test_a_sure_answer_is_challenged_once_and_nothing_more_is_asked(mode, reply):
    first = [answer("42", 0.99), step("think again", 0.6)]
    assert asked(after(first, mode=mode)) == [("challenge", "42")]
    assert after(first, reply, mode=mode).stop


def test_only_a_chain_takes_a_sure_answer_at_once():
    assert [mode for mode in MODES if after(answer("42", 0.95), mode=mode).stop] == ["shallow"]


@pytest.mark.parametrize("reply", [{}, {"check": "valid"}, {"answer": "42"}])
def test_an_objection_with_no_new_rating_is_not_survived(reply):
    search = after(answer("42", 0.99))
    with pytest.raises(InputError, match="needs a new `rating`"):
        caller_driver.advance(search, read_candidates({"objection": "It cannot work", **reply}))
    assert search == after(answer("42", 0.99))


@pytest.mark.parametrize(("check", "confidence"), [("failed", 0), ("passed", 1)])
def test_a_check_that_decides_needs_no_rating_beside_its_objection(check, confidence):
    assert after(answer("42", 0.99), {"objection": "It may not work", "check": check}).confidence == confidence


def test_a_challenge_that_is_ignored_is_not_asked_again_nor_taken_as_met():
    assert asked(after(answer("42", 0.99), step("something else", 0.3))) == [("improve", "42")]


def test_close_rivals_are_challenged_together_and_a_judgement_must_say_which():
    first = [answer("a", 0.8), answer("b", 0.7), answer("c", 0.5)]
    assert asked(after(first)) == [("challenge", "a"), ("challenge", "b")]
    assert after(first, [objection(0.6, parent=1), objection(0.7, parent=2)]).best.answer == "b"
    with pytest.raises(InputError, match="`parent`"):
        after(first, objection(0.6))


def test_an_objection_is_met_and_the_search_ends_when_nothing_better_comes():
    rounds = [answer("a", 0.8), objection(0.6), answer("b", 0.85), objection(0.8), answer("c", 0.5), answer("d", 0.5)]
    assert [asked(after(*rounds[:done])) for done in range(1, 7)] == [
        *([("challenge", "a")], [("improve", "a")], [("challenge", "b")], [("improve", "b")], [("propose", "")], []),
    ]
    assert all(task.count <= 2 for done in range(1, 7) for task in after(*rounds[:done]).tasks)


@pytest.mark.parametrize("mode", ["medium", "deep"])
def test_open_steps_wait_out_a_challenge(mode):
    search = after([answer("guess", 0.6), step("lead", 0.5)], {"check": "failed"}, mode=mode)
    assert search.ask() and ("propose", "lead") in asked(search)


@pytest.mark.parametrize("kind", [step, answer])
def test_a_refuted_hypothesis_is_dropped_while_another_lives(kind):
    search = after([kind("DNS", 0.6, check="failed"), step("proxy", 0.4)])
    assert {action for action, _ in asked(search)} == {"propose"} and ("propose", "proxy") in asked(search)


def test_a_hypothesis_can_be_refuted_or_confirmed_later():
    first = [step("proxy", 0.6), step("MTU", 0.4)]
    refuted = after(first, {"parent": 1, "check": "failed", "check_output": "It hangs without it"})
    assert ("propose", "MTU") in asked(refuted) and ("propose", "proxy") not in asked(refuted)
    assert asked(after(first, {"parent": 1, "check": "valid", "rating": 0.9}))[0] == ("propose", "proxy")


def test_a_repair_is_asked_for_once_and_never_of_a_step():
    failures = [answer(text, 0.6, check="failed") for text in "abc"]
    actions = [asked(after(*failures[:done]))[0][0] for done in (1, 2, 3)]
    assert actions == ["refine", "propose", "propose"]
    assert asked(after(step("DNS", 0.6, check="failed"))) == [("propose", "")]


CANDIDATES = st.fixed_dictionaries(
    {"rating": st.sampled_from([0.1, 0.4, 0.7, 0.95])},
    optional={
        "step": st.sampled_from("xyz"),
        "answer": st.sampled_from("abc"),
        "parent": st.integers(0, 4),
        "check": st.sampled_from(["valid", "failed"]),
        "objection": st.just("It is slow"),
    },
)


@settings(deadline=None)
@given(st.sampled_from(list(MODES)), st.lists(st.lists(CANDIDATES, min_size=1, max_size=3), max_size=20))
def test_any_caller_gets_a_task_or_an_end_and_a_refused_round_changes_nothing(mode, rounds):
    search = after(mode=mode)
    for candidates in rounds:
        before = search.model_copy(deep=True)
        try:
            caller_driver.advance(search, read_candidates(candidates))
        except InputError:
            assert search == before
        assert bool(search.tasks) != bool(search.stop) and search.rounds <= MODES[mode].rounds + 1
        if search.stop:
            assert not ReasoningResult.of(search).verified
            break
