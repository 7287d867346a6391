from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.llm.base import Block, Reply
from rto_mcp.llm.structured import UnusableReply
from rto_mcp.reasoning.replies import read_chain, read_judgement, read_proposals


def said(text):
    return Reply(blocks=[Block(kind="text", text=text)])


@pytest.mark.parametrize(
    ("text", "rating"),
    [
        ("2/10", 0.2),
        ("Hmm. 0.8", 0.8),
        ("Confidence: 0.9", 0.9),
        ("Confidence: 9/10", 0.9),
        ("**Rating:** 85%", 0.85),
        ("Step 2 has 3 errors. I would rate it 1 out of 5.", 0.2),
        ("Rating (0-1): 0,7", 0.7),
        ("0.6 - plausible, though step 1 is weak", 0.6),
        ("0", 0),
        ('```json\n{"verdict": "8/3 is wrong", "score": "0.1"}\n```', 0.1),
    ],
)
def test_a_rating_is_read_on_the_scale_that_it_names(text, rating):
    assert read_judgement(said(text)) == pytest.approx(rating)


@pytest.mark.parametrize(
    "text",
    [
        *("8", "85", "Score: 850", "Score: -0.5", "11/10", "1/0", "NaN", "high", "Rating: 0.3 to 0.8", "Rating: 1e-3"),
        *("Step 1 is wrong.", "1. It is wrong", "The result is 0.5", "On a scale of 1 to 10, my rating is 1"),
        *(
            "It equals: 1/2",
            '{"rating": true}',
            '{"rating": NaN}',
            '{"verdict": "the chance is 0.9"}',
            '{"rating": 0.9',
        ),
    ],
)
def test_anything_doubtful_is_no_rating(text):
    with pytest.raises(UnusableReply):
        read_judgement(said(text))


@pytest.mark.parametrize(
    ("text", "steps", "answer", "confidence"),
    [
        ('Sure! {"steps": ["a", "b"], "final_answer": 42, "confidence": "9/10"}', ["a", "b"], "42", 0.9),
        ('{"steps": [{"step": 1, "thought": "a"}], "finalAnswer": false}', ["a"], "false", None),
        ("Step 1: a\nStep 2: b\n**Final answer:** 42\nConfidence: 0.2", ["a", "b"], "42", 0.2),
        ("Add them. The answer is 42. Confidence: 90%", ["Add them."], "42", 0.9),
        ("Answer: 42\nConfidence: high", [], "42", None),
        ('Answer: {"port": 80}', [], '{"port": 80}', None),
        ("Paris", [], "Paris", None),
        ("Confidence: 0.3\nAnswer: 42", [], "42", 0.3),
        ("Answer: 42\nConfidence: 30%\nSix sevens.", [], "42\n\nSix sevens.", 0.3),
        ("Answer: 42, Confidence: 0.2", [], "42", 0.2),
        ("Solution: 42\nConfidence: 0.7", [], "42", 0.7),
        ("## Steps\n1. a\n2. b\n## Final Answer\n42\n## Confidence\n0.8", ["a", "b"], "42", 0.8),
        (r"So \boxed{\frac{1}{2}}", [r"So \boxed{\frac{1}{2}}"], r"\frac{1}{2}", None),
        ("Answer:\nmodel:\n  confidence: 0.5\n  size: 3", [], "model:\n  confidence: 0.5\n  size: 3", None),
    ],
)
def test_a_chain_is_read_from_json_or_prose(text, steps, answer, confidence):
    chain = read_chain(said(text))
    assert (chain.steps, chain.answer, chain.rating) == (steps, answer, confidence)


@pytest.mark.parametrize(
    "text", ['{"candidates": [{"step": "a", "answer": ""}, {"step": "b"}, {}]}', '["a", "b"]', "Ideas:\n1. a\n2. b"]
)
def test_proposals_are_read_from_json_or_a_list(text):
    assert [(one.steps, one.answer) for one in read_proposals(said(text))] == [(["a"], ""), (["b"], "")]


@pytest.mark.parametrize(
    "text", ['{"steps": ["a"], "answer": "4', '{"steps": ["a"], "answer": ""}', "Answer:", " ", "[]"]
)
def test_a_broken_reply_is_not_taken_for_an_answer(text):
    with pytest.raises(UnusableReply):
        read_chain(said(text))


PIECES = [
    "{",
    "}",
    "[",
    "]",
    '"steps":',
    '"answer":',
    '"rating":',
    '"a"',
    "0.5",
    "7",
    "/",
    "%",
    ",",
    "\n",
    "Answer:",
    "- ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_any_reply_is_read_or_refused(text):
    with suppress(UnusableReply):
        assert 0 <= read_judgement(said(text)) <= 1
    with suppress(UnusableReply):
        assert read_chain(said(text)).answer
    with suppress(UnusableReply):
        assert all(one.steps or one.answer for one in read_proposals(said(text)))
