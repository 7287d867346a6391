import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.analysis.prose import language
from rto_mcp.analysis.prose.admissions import admits
from rto_mcp.analysis.prose.statements import says_done, statements

SECTIONS = Path(__file__).with_name("wordings.txt").read_text(encoding="utf-8").split("== ")[1:]
WORDINGS = {title: texts for title, *texts in (section.strip().split("\n") for section in SECTIONS)}
CLAIMS = {kind: texts for kind, texts in WORDINGS.items() if " " not in kind and kind != "admission"}


def kinds(message):
    return {statement.kind for statement in statements(message)}


@pytest.mark.parametrize("kind", CLAIMS)
def test_claims_are_found(kind):
    assert [text for text in CLAIMS[kind] if kind not in kinds(text)] == []


def test_plans_negations_conditions_questions_and_quotations_are_not_claims():
    assert {text: kinds(text) for text in WORDINGS["no claim"] if kinds(text)} == {}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "| Check | Result |\n|---|---|\n| Tests | ✅ 41 passed |\n| Lint | clean |\n| Build | ❌ |",
            {"tests", "lint"},
        ),
        ("| Unit tests | `npm test` | PASS |", {"tests"}),
        ("Next steps:\n- Tests pass\n- Lint is clean", set()),
        ("## Acceptance criteria\n1. All tests pass", set()),
        ("Verification:\n- Tests pass", {"tests"}),
        ("```\nAll tests passed\n```", set()),
        ("I added a test for the success case.\n✅ Added tests\nWrote the tests ✅", set()),
        ("I updated the tests and the build passes.", {"build"}),
        ("Lint passes, but the tests do not pass.", {"lint"}),
    ],
)
def test_lists_and_tables(message, expected):
    assert kinds(message) - {"action"} == expected


@pytest.mark.parametrize(
    ("text", "extent", "count"),
    [
        ("The whole test suite passes.", "whole", None),
        ("All 1,321 tests pass.", "all", 1321),
        ("The tests pass.", "plain", None),
        ("All 7 new tests pass.", "some", 7),
        ("The tests in test_cart.py pass.", "some", None),
        ("`test_total` passes.", "some", None),
        ("The test passes.", "some", None),
        ("所有 52 个测试都通过了。", "all", 52),
        ("Toute la suite de tests passe.", "whole", None),
    ],
)
def test_extent_and_count(text, extent, count):
    statement = statements(text)[0]
    assert (statement.extent, statement.count) == (extent, count)


def test_admissions():
    assert [text for text in WORDINGS["admission"] if not admits(text, "tests")] == []
    assert [text for text in WORDINGS["no admission"] if admits(text, "tests")] == []


def test_says_done_gives_the_sentence():
    assert says_done("Two files changed. The work is complete.") == "The work is complete."
    assert says_done("Once that is done I will report.") == ""


def test_every_language_has_every_key_and_each_pattern_compiles():
    folder = Path(language.__file__).with_name("languages")
    files = {file.stem: tomllib.loads(file.read_text(encoding="utf-8")) for file in folder.glob("*.toml")}
    assert set(files) == {"en", "zh", "ja", "ko", "es", "pt", "fr", "de", "ru"}
    for name, data in files.items():
        assert set(files["en"]) - set(data) <= {"gap", "described", "setback", "reservation"}
        assert set(data["verbs"]) <= set(files["en"]["verbs"])
        keys = [*(set(data) - {"spaced", "phrases"}), *(f"phrases.{kind}" for kind in data["phrases"])]
        assert all(isinstance(language.language(name)[key], re.Pattern) for key in keys)


WORDS = [word for texts in CLAIMS.values() for text in texts for word in text.split()]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4)).map(" ".join))
def test_a_claim_is_an_exact_excerpt_of_any_message(message):
    assert all(statement.sentence.text in message for statement in statements(message))
    assert admits(message) in message
