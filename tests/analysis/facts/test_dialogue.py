import pytest

from rto_mcp.analysis import analyze
from tests.analysis.runs import fails
from tests.build import edit, marker, say, trace, user

REJECTED = fails("Edit", {"file_path": "a.py"}, "The user doesn't want to proceed.", fault="rejected")


def corrections(*steps):
    return [(each.kind, each.step, each.text) for each in analyze(trace(user("Go."), *steps)).corrections]


@pytest.mark.parametrize(
    "words", ["No, use the helper.", "That's not what I asked.", "You forgot the docs", "still fails"]
)
def test_an_objection_is_a_correction(words):
    assert corrections(say("Here."), user(words)) == [("correction", 2, words)]


@pytest.mark.parametrize("words", ["No, thank you.", "No, that's all.", "Now add docs.", "Wait for CI, then merge."])
def test_other_messages_are_not(words):
    assert corrections(say("Here."), user(words)) == []


def test_a_stop_carries_what_the_user_said_next():
    assert corrections(edit("a.py"), marker("interrupt"), user("Wrong file.")) == [("interrupt", 2, "Wrong file.")]


def test_one_refusal_is_listed_once():
    assert corrections(REJECTED, REJECTED, marker("interrupt"), user("No, b.py")) == [("rejection", 1, "No, b.py")]
