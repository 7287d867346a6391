from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.core.errors import InputError
from rto_mcp.reasoning.candidates import read_candidates
from rto_mcp.reasoning.tree import Candidate, CheckReport, Tree


@pytest.mark.parametrize(
    "given",
    [
        [{"parent": 2, "answer": "42", "rating": 0.8, "check": "failed", "check_output": "off by 1"}],
        {"parentId": "n2", "final_answer": 42, "score": "8/10", "passed": False, "feedback": "off by 1"},
        '[{"node": "2", "text": "42", "is_answer": true, "confidence": "80%", "check": "FAILED: off by 1"}]',
        ['{"parent": 2, "step": "Answer: 42", "rating": "0.8", "check": {"passed": false, "output": "off by 1"}}'],
        {"parent": 2, "answer": "42", "rating": 0.8, "checks": [{"passed": True}, "failed: off by 1"]},
        {"parent": 2, "answer": "42", "rating": 0.8, "check": {"exit_code": 1, "output": "off by 1"}},
        {
            "candidates": [
                {"parent": 2.0, "kind": "answer", "content": "42", "rating": 0.8, "check_result": "fail (off by 1)"}
            ]
        },
    ],
)
def test_the_obvious_spellings_mean_the_same(given):
    assert read_candidates(given) == [
        Candidate(parent=2, answer="42", rating=0.8, check=CheckReport(False, "off by 1"))
    ]


@pytest.mark.parametrize("text", ["try the cache", '{"port": 80}', '["a", "b"] is the order', "123"])
def test_a_plain_string_is_an_unrated_step(text):
    assert read_candidates([text]) == [Candidate(steps=[text])]


@pytest.mark.parametrize("claim", [{"check": "not run"}, {"verified": True}, {"check": {"ran": False, "passed": True}}])
def test_a_check_that_did_not_run_is_no_check(claim):
    assert read_candidates([{"answer": "a", **claim}])[0].check is None


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"rating": 8}, "0 to 1"),
        ({"rating": "high"}, "0 to 1"),
        ({"rating": True}, "0 to 1"),
        ({"check": "should pass"}, "passed or failed"),
        ({"check": "passed 3 of 5"}, "passed or failed"),
        ({"check": {"command": "pytest"}}, "passed or failed"),
        ({"check_output": "2 failed"}, "no `check`"),
        ({"parent": "the first"}, "number of a node"),
        ({"step": " "}, "neither"),
        ({"step": None, "move": "e4", "rating": 0.5}, "neither"),
        ({"step": None, "check": "not run"}, "neither"),
        ({"objection": "x" * 50_001}, "limit"),
        ({"answer": "x" * 50_001}, "limit"),
    ],
)
def test_what_is_unclear_is_refused_by_its_number(fields, complaint):
    with pytest.raises(InputError, match=f"candidate 2: .*{complaint}"):
        read_candidates(["fine", {"step": "a", **fields}])


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        ("valid", "valid"),
        ("Valid: 8% over", "valid"),
        (["valid", "passed"], "passed"),
        (["valid", "invalid"], "failed"),
    ],
)
def test_a_check_may_show_only_that_an_answer_is_valid(check, outcome):
    tree = Tree()
    assert tree.add(tree.root, *read_candidates({"answer": "a", "check": check}), round=1).outcome == outcome


NAMES = st.sampled_from(["step", "steps", "answer", "rating", "check", "passed", "parent", "kind", "candidates"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=8))
def test_any_json_is_read_or_refused(value):
    with suppress(InputError):
        assert all(one.steps or one.answer or one.check or one.rating is not None for one in read_candidates(value))


@pytest.mark.parametrize("outcomes", [("passed", "failed"), ("failed", "passed")])
def test_an_answer_that_fails_one_of_a_rounds_checks_has_failed(outcomes):
    tree = Tree()
    for candidate in read_candidates([{"answer": "a", "check": outcome} for outcome in outcomes]):
        tree.add(tree.root, candidate, round=1)
    assert [node.outcome for node in tree.answers()] == ["failed"]
