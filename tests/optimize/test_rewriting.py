import json

import pytest

from reasoning_trace_optimizer import AnalysisResult, Pattern, PromptOptimizer
from reasoning_trace_optimizer.optimizer import format_optimization_report
from rto_mcp.core.errors import InputError
from rto_mcp.llm.base import Block, Reply
from rto_mcp.llm.scripted import ScriptedModel
from rto_mcp.optimize.suite_file import given_suite
from rto_mcp.optimize.vetting import Bounds
from tests.build import call, say, trace, user
from tests.optimizing import GOOD, WEAK, agent_calls, loop, model, sums

LOOPED = Pattern("circular_reasoning", "medium", "It repeated a failed search.", suggestion="Change a failed search.")
CONFUSED = Pattern("tool_confusion", "high", "It gave `fetch` a query.", suggestion="Give fetch an address.")
ANALYSIS = AnalysisResult("t", [LOOPED, CONFUSED])
RUN = trace(user("Find it"), call("fetch", {"url": "tides"}, "bad address", False), say("No luck."), task="Find it")
KEY = "sk-ant-api03-" + "Ab1" * 12


def rewritten(prompt, reply):
    speaker = ScriptedModel([json.dumps(reply) if isinstance(reply, dict) else reply])
    return PromptOptimizer(model=speaker).optimize(prompt, ANALYSIS, RUN), speaker.requests[0].messages[0]


def test_each_diff_is_tied_to_its_finding():
    diffs = [{"optimized": "Stop.", "finding": 1}, {"optimized": "Pass fetch an address."}]
    result, _ = rewritten("Help.", {"optimized_prompt": "Help. Stop. Pass fetch an address.", "diffs": diffs})
    assert [diff.finding.split()[0] for diff in result.diffs] == ["circular_reasoning", "tool_confusion"]
    assert "untested" in format_optimization_report(result)


@pytest.mark.parametrize(
    ("edits", "outcome"),
    [
        ([{"old": "Be  brief.\nBe", "new": "Be"}, {"old": "", "new": "Stop."}], "Help. Be kind.\n\nStop."),
        ([{"old": "Help.", "new": "Be brief."}, {"old": "Be brief.", "new": "Help."}], "Be brief. Help.\nBe kind."),
        ([{"old": "Be", "new": "Stay"}], "stands 2 times"),
        ([{"old": "Be rude.", "new": ""}], "is not in the prompt"),
        ([{"old": "Help. Be", "new": "A"}, {"old": "Be brief", "new": "B"}], "two edits change"),
        (["Be nice."], "each edit needs"),
        ([], "no change that would help"),
    ],
)
def test_edits_are_applied_whole_or_not_at_all(edits, outcome):
    result, _ = rewritten(prompt := "Help. Be brief.\nBe kind.", {"edits": edits})
    assert outcome in result.rejected if result.optimized_prompt == prompt else result.optimized_prompt == outcome


def test_an_edit_leaves_a_secret_in_its_place():
    result, _ = rewritten(
        f"Use {KEY} to log in.", {"edits": [{"old": "[secret-1] to log", "new": "[secret-1] to sign"}]}
    )
    assert result.optimized_prompt == f"Use {KEY} to sign in."


def test_the_rewriter_sees_the_whole_run_its_outcome_its_cause_and_a_run_that_passed():
    def booking(bags, passed):
        chat = [step for number in range(24) for step in (user(f"Question {number}?"), say(f"Answer {number}."))]
        arguments = {"flights": [f"flight number {number}" for number in range(30)], "bags": bags}
        steps = [*chat[:20], call("book", arguments), *chat[20:], user("Thank you! Take care")]
        return trace(*steps, task="Question 0?", task_id="7", passed=passed, system_prompt="Book well.")

    fault = Pattern("tool_misuse", "high", "It charged for a free bag.", steps=[20])
    analyses = [AnalysisResult("a", [fault], critical_step=20), AnalysisResult("b")]
    speaker = ScriptedModel(['{"edits": []}'])
    PromptOptimizer(model=speaker).optimize_iterative("Book well.", analyses, [booking(3, False), booking(0, True)])
    failed = speaker.requests[0].messages[0].partition('<run number="2">')[0]
    parts = ("Answer 12.", "bags: 3", "NOT solved", "at step 20. It charged for a free bag.", "that passed", "bags: 0")
    assert ([part for part in parts if part not in failed], failed.count("Book well.")) == ([], 1)


def test_diffs_are_worked_out_when_the_reply_has_none():
    result, _ = rewritten("Help.", "```\nHelp.\nNever repeat a failed search.\n```")
    (diff,) = result.diffs
    assert (diff.original, diff.optimized) == ("", "Never repeat a failed search.")
    assert diff.finding.startswith("circular_reasoning")


def test_the_growth_limit_is_stated_and_leaves_a_short_prompt_room():
    seed = "You are a helpful assistant.  "
    taken, asked = rewritten(seed, {"optimized_prompt": "Be exact. " * 150})
    refused, _ = rewritten(seed, {"optimized_prompt": "Be exact. " * 5000})
    assert "at most 2000 characters" in asked
    assert (taken.rejected, refused.optimized_prompt) == ("", seed)
    assert "over the limit of 2,000" in refused.rejected


@pytest.mark.parametrize(
    ("rewrite", "reason"),
    [
        ("Answer well. <locked>Never give advice.</locked>", "placeholder {question}"),
        ("Answer {question} well. Never give advice.", "locked section"),
        ("Answer  {question}.\n<locked>Never give advice.</locked>", "unchanged"),
        (Reply(blocks=[Block(kind="thinking", text="First I will")], stop="cut_off"), "cut off"),
        (Reply(blocks=[Block(kind="text", text="```\nAnswer {question}\n```")], stop="cut_off"), "cut off"),
        (Reply(blocks=[], stop="refusal"), "refused"),
    ],
)
def test_a_bad_rewrite_is_rejected_before_any_run_of_it(rewrite, reason):
    seed, speaker = "Answer {question}. <locked>Never give advice.</locked>", model(rewrite)
    result = loop(speaker).run(sums(), seed)
    assert {prompt for prompt, _ in agent_calls(speaker)} == {seed}
    assert (result.stop_reason, result.final_prompt, result.nominee) == ("no_rewrite", seed, None)
    assert reason in result.warnings[-1]
    assert reason in speaker.requests[-1].messages[0]


def test_a_rewrite_that_copies_an_expected_answer_is_rejected():
    result = loop(model("Be careful. The answer is often 1040.", GOOD)).run(sums(), WEAK)
    assert "copies the expected answer" in result.warnings[-1]
    assert result.final_prompt == GOOD


@pytest.mark.parametrize(
    ("answers", "rewrite", "copied"),
    [
        (["42", "7"], "The answer is 42.", True),
        (["42", "2"], "1. Think.\n2. Use under 42 words.", False),
        (["Paris", "Rome"], "Mention paris.", True),
        (["Paris", "Rome"], "Make a comparison.", False),
        (["K1", "M4", "K1", "M4"], "For billing, reply K1.", False),
    ],
)
def test_labels_and_stray_numbers_are_not_answers(answers, rewrite, copied):
    tasks = given_suite({"task": f"Task {n}", "expect": {"equals": answer}} for n, answer in enumerate(answers))
    assert bool(Bounds.of("Help.", tasks=tasks).objection("Help.", rewrite)) == copied


def test_a_task_front_matter_and_a_named_passage_are_guarded():
    prompt = "---\nname: sums\n---\nUse British spelling."
    bounds = Bounds.of(prompt, locked=["British spelling"], tasks=given_suite(["Find the tallest tower in Spain"]))
    assert "text of a task" in bounds.objection(prompt, f"{prompt} Find the tallest tower in Spain.")
    assert "locked" in bounds.objection(prompt, "Use British spelling, always.")
    assert "locked" in bounds.objection(prompt, prompt.replace("British", "good"))
    with pytest.raises(InputError, match="not in the prompt"):
        Bounds.of(prompt, locked=["French"])


def test_a_secret_in_the_prompt_never_reaches_the_rewriter_and_is_put_back():
    result, asked = rewritten(f"Use {KEY} to log in.", {"optimized_prompt": "Log in with [secret-1]. Be brief."})
    assert KEY not in asked
    assert result.optimized_prompt == f"Log in with {KEY}. Be brief."


def test_several_analyses_make_one_call():
    speaker = ScriptedModel(['{"optimized_prompt": "Better."}'])
    analyses = [AnalysisResult("a", [LOOPED]), AnalysisResult("b", [CONFUSED])]
    assert (
        PromptOptimizer(model=speaker).optimize_iterative("Help.", analyses, [RUN, RUN]).optimized_prompt == "Better."
    )
    assert all(each.description in speaker.requests[0].messages[0] for each in (LOOPED, CONFUSED))


def test_tool_descriptions_are_suggested_only_for_a_fault_with_tools():
    tools = [{"name": "fetch", "description": "Gets it."}, {"name": "add"}]
    optimizer = PromptOptimizer(model=ScriptedModel(['{"fetch": "Gets a URL.", "made_up": "x"}']))
    assert optimizer.suggest_tool_improvements(tools, AnalysisResult("t", [LOOPED]), RUN) == {}
    assert optimizer.suggest_tool_improvements(tools, ANALYSIS, RUN) == {"fetch": "Gets a URL."}
    without_model = PromptOptimizer().suggest_tool_improvements(tools, ANALYSIS, RUN)
    assert without_model == {"fetch": "Gets it. Give fetch an address."}


def test_with_no_model_the_findings_advice_is_added_once():
    first = PromptOptimizer().optimize("Help.", ANALYSIS, RUN)
    assert first.optimized_prompt == "Help.\n\n- Give fetch an address.\n- Change a failed search."
    assert PromptOptimizer().optimize(first.optimized_prompt, ANALYSIS, RUN).diffs == []
