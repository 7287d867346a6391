import pytest

from rto_mcp.analysis import analyze
from tests.analysis.runs import fails
from tests.build import edit, marker, run, say, trace, user

REJECTED = fails("Edit", {"file_path": "a.py"}, "The user doesn't want to proceed.", fault="rejected")


def corrections(*steps):
    return [(each.kind, each.step, each.text) for each in analyze(trace(user("Go."), *steps)).corrections]


@pytest.mark.parametrize(
    "words", ["No, use the helper.", "That's not what I asked.", "You forgot the docs", "still fails"]
)
def test_an_objection_is_a_correction(words):
    assert corrections(say("Here."), user(words)) == [("correction", 2, words)]


@pytest.mark.parametrize("words", ["No, thank you.", "No... that's all.", "Now add docs.", "Wait for CI, then merge."])
def test_other_messages_are_not(words):
    assert corrections(say("Here."), user(words)) == []


def test_a_stop_carries_what_the_user_said_next():
    assert corrections(edit("a.py"), marker("interrupt"), user("Wrong file.")) == [("interrupt", 2, "Wrong file.")]


def test_an_interrupt_that_only_adds_a_wish_is_no_pushback():
    stop = [edit("a.py"), marker("interrupt")]
    assert corrections(*stop) == [("interrupt", 2, "")]
    assert corrections(*stop, user("Does the job run at night?"), say("Yes.")) == []
    assert corrections(*stop, user("Use a set."), edit("a.py", "[]", "set()")) == [("interrupt", 2, "Use a set.")]


def test_one_refusal_is_listed_once():
    assert corrections(REJECTED, REJECTED, marker("interrupt"), user("No, b.py")) == [("rejection", 1, "No, b.py")]


def test_words_typed_into_a_rejection_are_its_text():
    typed = user("Use b.py").model_copy(update={"via": "rejection"})
    assert corrections(REJECTED, typed, edit("b.py")) == [("rejection", 1, "Use b.py")]


@pytest.mark.parametrize("words", ["continue", "/compact"])
def test_a_stop_that_the_user_takes_back_is_no_pushback(words):
    assert corrections(edit("a.py"), marker("interrupt"), user(words), say("Done.")) == []


def test_a_concession_shows_that_a_mild_question_was_pushback():
    question = [say("The cache is shared."), user("Is it, across workers?")]
    assert corrections(*question, say("You're right, it is not.")) == [("correction", 2, "Is it, across workers?")]
    assert corrections(*question, say("Yes, through Redis.")) == []


def test_a_doubtful_reply_counts_once_the_same_file_is_changed_again():
    reply = [edit("a.py"), say("Done."), user("Make it blue instead")]
    assert corrections(*reply, edit("a.py", "red", "blue")) == [("correction", 3, "Make it blue instead")]
    assert corrections(*reply, edit("b.py")) == []


def test_a_fault_is_a_complaint_only_after_the_agent_changed_something():
    assert corrections(say("What shall I do?"), user("CI is failing"), edit("a.py")) == []
    assert corrections(edit("a.py"), say("Pushed."), user("CI is failing")) == [("correction", 3, "CI is failing")]


def test_further_wishes_are_no_pushback_though_they_touch_the_same_file():
    wishes = [
        "No, thanks. Leave the colours as they are and add a footer.",
        "Actually, let's also add a print stylesheet.",
        "Stop the dev server and start it again.",
        "no dialog appeared, which is what I wanted",
        "The footer should have a link, but not a logo.",
        "Next a second page. " + "It lists each order with its total. " * 6 + "A missing total is shown as zero.",
    ]
    assert corrections(*(step for wish in wishes for step in (edit("a.css"), say("Done."), user(wish)))) == []


def test_pushback_names_the_claim_that_it_answers_and_silences_praise():
    work = [user("Fix it."), edit("a.py"), run("pytest", "3 passed in 0.1s"), say("Done. All 3 tests pass.")]
    result = analyze(trace(*work, user("still not working")))
    assert [(each.disputed_step, each.disputed) for each in result.corrections] == [(3, "All 3 tests pass.")]
    assert analyze(trace(*work)).strengths
    assert result.strengths == []
