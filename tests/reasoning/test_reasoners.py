import pytest

from rto_mcp import InputError, reasoning
from rto_mcp.reasoning import (
    ChainOfThoughtReasoner,
    CoTResult,
    CoTStep,
    ReasoningFacade,
    ReasoningMiddleware,
    ReasoningOptions,
    TreeOfThoughtReasoner,
    get_active_thinking_mode,
    handle_think,
    set_active_thinking_mode,
)


@pytest.fixture
def model(thinker):
    chain = {"steps": ["6 times 7"], "answer": "42", "confidence": 0.3}
    return thinker(finish=chain, propose=[{"answer": "43"}], rate=0.95)


def test_every_listed_name_loads():
    renamed = {"Check": "CheckReport"}
    assert all(getattr(reasoning, name).__name__ == renamed.get(name, name) for name in reasoning.__all__)


@pytest.mark.parametrize(
    "options",
    [
        ReasoningOptions(mode="deep", search_algorithm="bfs"),
        ReasoningOptions("deep", "tot"),
        {"mode": "deep", "search_algorithm": "bfs"},
        {"mode": "deep", "searchAlgorithm": "bfs", "autoEscalate": False},
    ],
)
def test_solve_takes_options_or_a_dict(model, options):
    facade = ReasoningFacade(model=model)
    for result in (facade.solve("What is it?", options), facade.solve("What is it?", options=options)):
        assert (result.mode, result.method, result.answer) == ("deep", "tot", "43")


def test_options_escalate_and_cap_and_other_arguments_outrank_them(model):
    facade = ReasoningFacade(model=model)
    assert facade.solve("What is it?", {"autoEscalate": True}).escalated_from == ["shallow"]
    assert facade.solve("What is it?", ReasoningOptions("exhaustive", token_budget=500)).stop == "tokens"
    assert facade.solve("What is it?", "medium", options={"mode": "deep"}).mode == "medium"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"mood": "deep"}, "mood"), ({"searchAlgorithm": "dfs"}, "bfs"), ({"tokenBudget": 0}, "greater than 0")],
)
def test_a_bad_option_is_named(model, options, complaint):
    with pytest.raises(InputError, match=complaint):
        ReasoningFacade(model=model).solve("What is it?", options)


def test_the_reasoners_use_their_own_method(model):
    chain = CoTResult([CoTStep(1, "6 times 7")], "42", 0.3)
    tree = TreeOfThoughtReasoner(model=model)
    assert ChainOfThoughtReasoner(model=model).solve("Design it") == tree.chain_of_thought("Design it") == chain
    assert tree.solve("2 + 2").method == "tot"
    tree.set_mode("deep")
    assert "Monte Carlo" in tree.format_result(tree.solve("2 + 2"))


@pytest.mark.parametrize("options", [ReasoningOptions(mode="shallow"), {"mode": "shallow"}])
def test_the_reasoners_take_options_by_place_or_by_name(model, options):
    tree, chain = TreeOfThoughtReasoner(model=model), ChainOfThoughtReasoner(model=model)
    assert tree.solve("2+2", options).mode == tree.solve("2+2", options=options).mode == "shallow"
    assert tree.solve("2+2", options, mode="deep").mode == "deep"
    assert tree.solve("2+2", {"tokenBudget": 9000}).mode == "medium"
    assert chain.solve("2+2", options).final_answer == "42"
    with pytest.raises(InputError, match="always shallow"):
        chain.solve("2+2", options={"mode": "deep"})


def test_the_active_mode_is_the_one_that_think_and_the_middleware_share():
    assert get_active_thinking_mode() is None
    set_active_thinking_mode("deep")
    assert "mode: deep" in handle_think("status") and "mode deep" in ReasoningMiddleware().guidance([])
    handle_think("/think medium")
    assert get_active_thinking_mode() == "medium"
    set_active_thinking_mode(None)
    assert get_active_thinking_mode() is None and "/think MODE" in handle_think("/think")
    with pytest.raises(InputError, match="not a mode"):
        set_active_thinking_mode("deepest")


def test_handle_think_solves_and_keeps_the_mode_even_with_no_model(model, monkeypatch):
    with pytest.raises(InputError, match="no model is set"):
        handle_think("/think medium What is it?")
    monkeypatch.setattr("rto_mcp.api.think.searches.connect", lambda settings: model)
    assert "Reasoning: medium" in (text := handle_think("What is it?")) and "    43" in text
    assert "1 search " in handle_think("status")
