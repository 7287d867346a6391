import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.core.redaction import redact
from rto_mcp.review.quotes import find_in
from tests.build import call, edit, run, say, trace

TOKEN = "ghp_" + "a1B2" * 9
WEATHER = call("weather", {"city": "Oslo"}, 'It is "4 C",\n  with sleet')
TESTS = run("pytest -q", "collected 3\n\x1b[31m1 failed\x1b[0m, 2 passed", 1)
CHANGE = edit("/app/a.py", "x = 1\nkeep\ny = 2", "x = 3\nkeep\ny = 4")


@pytest.mark.parametrize(
    ("step", "quote", "excerpts"),
    [
        (WEATHER, '"4 c", with sleet', ['"4 C",\n  with sleet']),
        (WEATHER, 'is \\"4 C\\",\\n  with', ['is "4 C",\n  with']),
        (WEATHER, "is “4 C”, with", ['is "4 C",\n  with']),
        (WEATHER, "It is ... sleet", ["It is", "sleet"]),
        (WEATHER, "It is[… 1,200 more characters: steps=1 …]sleet", ["It is", "sleet"]),
        (WEATHER, '{"city":"Oslo"}', ["Oslo"]),
        (WEATHER, "[1] weather: city: Oslo\n> It is", ["Oslo", "It is"]),
        (TESTS, "[4] Bash (exit 1): pytest -q\n> collected 3 […]", ["pytest -q", "collected 3"]),
        (TESTS, "Bash (exit 1): pytest -q", ["pytest -q"]),
        (CHANGE, "- x = 1\n- y = 2\n+ x = 3", ["x = 1", "y = 2", "x = 3"]),
        (say("**All** `tests` pass — really"), "All tests pass - really.", ["All** `tests` pass — really"]),
        (say("Caf\u00e9 \U0001f600 open"), "Caf\\u00e9 \\ud83d\\ude00", ["Café 😀"]),
        (say("see C:\\new\\table"), "C:\\new\\table", ["C:\\new\\table"]),
        (say("one\ntwo\nthree"), "one\n| two", ["one\ntwo"]),
        (call("swap", {"ids": ["4410", "7725"]}), '"4410", "7725"', ["4410", "7725"]),
        (say("ok"), "ok", ["ok"]),
        (say(f"saved {TOKEN} there"), "saved [secret]", ["saved [secret]"]),
        (say(f"saved {TOKEN} there"), f"saved {TOKEN}", ["saved [secret]"]),
    ],
)
def test_what_is_kept_is_the_records_own_wording(step, quote, excerpts):
    assert find_in(step, quote)[0] == excerpts


def test_colour_codes_in_the_record_need_not_be_quoted():
    [excerpt] = find_in(TESTS, "1 failed, 2 passed")[0]
    assert excerpt in redact(TESTS.call.result)


@pytest.mark.parametrize(
    ("step", "quote"),
    [
        (WEATHER, "hot and dry"),
        (WEATHER, "It is ... and dry"),
        (WEATHER, "is"),
        (WEATHER, "..."),
        (WEATHER, ""),
        (WEATHER, "city: Bergen"),
        (TESTS, "pytest -q (exit 0)"),
        (TESTS, "3 passed"),
        (say("if a == b"), "if a != b"),
        (say("The tests do not pass"), "The tests pass"),
        (say(f"saved {TOKEN}"), TOKEN[4:30]),
        (call("login", {"password": "hunter22"}), "hunter22"),
    ],
)
def test_other_words_are_not_found(step, quote):
    assert find_in(step, quote)[0] == []


def test_a_subagents_step_is_found_through_the_call_that_started_it():
    parent = call("Agent", {}, "done")
    parent.subagent = trace(say("I guessed."), say("I guessed again."))
    assert [find_in(parent, "I guessed", label)[1].index for label in ("0", "0.1", "0.9")] == [0, 1, 0]


@given(st.text(max_size=60), st.text(max_size=30), st.integers(0, 20))
def test_an_excerpt_is_always_exact(text, noise, start):
    for quote in (noise, text[start:], text[start:].upper() + "…"):
        assert all(excerpt in redact(text) for excerpt in find_in(say(text), quote)[0])
