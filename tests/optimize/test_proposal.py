import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.optimize.proposal import read_proposal

PROMPT = 'Say "hello" first.\n\n## Format\n```python\nprint("a\\tb")\n```\nThen use {"key": 1}, and stop.'
AS_JSON = json.dumps({"diffs": [{"section": "all"}], "optimized_prompt": PROMPT, "confidence": "0.8"}, indent=1)


def prompt_in(reply):
    result = read_proposal(reply, "old")
    return result and result.optimized_prompt


@pytest.mark.parametrize(
    "reply",
    [
        AS_JSON,
        f"Here you are:\n```json\n{AS_JSON}\n```\nGood luck!",
        json.dumps({"result": {"new_prompt": PROMPT}}),
        json.dumps({"optimized_prompt": PROMPT, "confidence": 1}).replace('\\"', '"'),
        json.dumps({"optimized_prompt": PROMPT})[:-1] + ",}",
        f"<optimized_prompt>\n{PROMPT}\n</optimized_prompt>\nI added a format.",
        f"---BEGIN PROMPT---\n{PROMPT}\n---END PROMPT---",
        f"=== OPTIMIZED PROMPT START ===\n{PROMPT}\n=== OPTIMIZED PROMPT END ===",
        f"## Optimized Prompt\n{PROMPT}\n\n## Key changes\n- A format",
        f"OPTIMIZED PROMPT:\n{PROMPT}".replace("\n", "\r\n"),
        f"Here is the improved prompt:\n\n```\n{PROMPT}\n```\nIt is better.",
        f"Try this.\n````markdown\n{PROMPT}\n````",
        f"```\n{PROMPT}\n```",
        json.dumps({"prompt": "old", "revisedPrompt": PROMPT}),
        f"<<<PROMPT\n{PROMPT}\nPROMPT>>>",
        f"<<<PROMPT>>>\n{PROMPT}\n<<<END>>>",
        f"<<<\n{PROMPT}\n>>>",
        f"[PROMPT]\n{PROMPT}\n[/PROMPT]",
        f"---OPTIMIZED PROMPT---\n{PROMPT}\n---END---",
        f"=== OPTIMIZED PROMPT ===\n{PROMPT}",
        f"BEGIN_PROMPT {PROMPT} END_PROMPT",
        f"<new_instruction>{PROMPT}</new_instruction>",
        f"<think>Perhaps <prompt>Be brief.</prompt></think>{AS_JSON}",
    ],
)
def test_a_prompt_with_fences_and_quotation_marks_comes_back_whole(reply):
    assert prompt_in(reply) == PROMPT


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I would rather not.",
        json.dumps({"optimized_prompt": PROMPT})[:-12],
        f"<prompt>{PROMPT}",
        f"```\n{PROMPT}",
        f"<optimized_prompt>\n{PROMPT}",
        f"<think>Perhaps:\n```\n{PROMPT}\n```",
        f"%%%\n{PROMPT}\n%%%",
        "Add the numbers, and give your answer like this:\n```\nSum: 3\n```",
        '{"optimized_prompt": null}',
        '```json\n{"patterns": []}\n```',
    ],
)
def test_half_a_prompt_is_no_prompt(reply):
    assert prompt_in(reply) is None


@pytest.mark.parametrize("inner", ["<prompt>{text}</prompt>", '{"prompt": "hi"}', "## Explanation", "end"])
@pytest.mark.parametrize("reply", ["```\n{}\n```", "## New prompt\n{}"])
def test_what_looks_like_a_marker_inside_the_prompt_does_not_cut_it(reply, inner):
    prompt = f"Use this form:\n{inner}\nThen stop."
    assert prompt_in(reply.format(prompt)) == prompt


@pytest.mark.parametrize("opening", ["You are a careful clerk.", "Answer the question."])
def test_a_reply_that_is_just_the_prompt_is_taken_whole(opening):
    prompt = f"{opening}\n{PROMPT}\nThe text comes in <prompt> tags."
    assert read_proposal(prompt, "Answer the question.").optimized_prompt == prompt


def test_a_quotation_of_the_old_prompt_does_not_join_the_new():
    reply = "Before:\n```\nold\n```\nAfter:\n```\nA new and longer prompt.\n```"
    assert prompt_in(reply) == "A new and longer prompt."


def test_odd_fields_are_tolerated():
    reply = '{"optimized_prompt": "New", "diffs": "none", "key_changes": "One", "predicted_improvement": "15%"}'
    result = read_proposal(reply, "old")
    assert (result.diffs, result.key_changes, result.predicted_improvement) == ([], ["One"], 15)


@given(st.text(st.sampled_from([*'ab "\\\n`{}<>é']), min_size=1).filter(str.strip))
def test_any_text_survives_as_json(prompt):
    assert prompt_in(f"```json\n{json.dumps({'optimized_prompt': prompt})}\n```") == prompt.strip()


@given(st.lists(st.sampled_from(['"prompt": "', "{", "}", '"', "\\", "\\ud800", "```\n", "<prompt>", "END\n", "x"])))
def test_no_reply_crashes_the_reader(parts):
    found = prompt_in("".join(parts))
    assert found is None or found.encode()


@pytest.mark.parametrize(
    "inner", [f"```json\n{json.dumps({'optimized_prompt': PROMPT})}\n```", f"<prompt>{PROMPT}</prompt>"]
)
def test_another_form_may_stand_under_a_heading(inner):
    assert prompt_in(f"## New prompt\n{inner}") == PROMPT
