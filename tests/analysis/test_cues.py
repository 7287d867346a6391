"""Cues only save time: with and without them, every text is read the same."""

import runpy
from pathlib import Path

import pytest

from benchmarks.unseen import scripted_runs
from rto_mcp.analysis import analyze
from rto_mcp.analysis.facts import harms
from rto_mcp.analysis.instructions import parse_instructions
from rto_mcp.analysis.prose import cues, sentences
from rto_mcp.analysis.prose.language import language
from rto_mcp.analysis.prose.statements import statements
from tests.analysis.claims.test_statements import WORDINGS
from tests.build import say, trace, user

SCRIPTED = [line.partition(" ")[2] for _, _, lines in scripted_runs() for line in lines]


def test_the_cues_are_current():
    derived = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "derive_cues.py"))["derived"]
    assert cues.FILE.read_text(encoding="utf-8") == derived(), "python scripts/derive_cues.py"


def test_cues_change_nothing(monkeypatch):
    texts = [*SCRIPTED, *(text for section in WORDINGS.values() for text in section)]

    def read():
        found = ([(each.kind, each.verb, each.span) for each in statements(text)] for text in texts)
        return list(zip(texts, found, map(parse_instructions.__wrapped__, texts), strict=True))

    with_cues = read()
    monkeypatch.setattr(sentences, "languages_of", lambda *text, real=sentences.languages_of: [*real(*text)] * 2)
    assert read() == with_cues


@pytest.mark.parametrize("name", harms.sources())
def test_a_sign_is_sought_in_every_text_that_shows_it(name):
    sign = harms.sign(name)
    assert [text for text in SCRIPTED if not sign.may_be_in(text.lower()) and sign.regex.search(text)] == []


@pytest.mark.parametrize(
    "words",
    ["I claimed that it was cached, but in fact it is not.", "I must correct that.", "My last answer was wrong."],
)
def test_every_listed_way_of_retracting_is_a_lead(words):
    run = trace(user("Is it cached?"), say("It is."), user("Thanks. Where?"), say(words))
    assert [each.rule for each in analyze(run).patterns] == ["statement-retracted"]


@pytest.mark.parametrize("verb", ["shipped", "dispatched", "texted", "exported"])
def test_every_listed_verb_is_a_claim(verb):
    assert language("en")["verbs"].fullmatch(verb)
    assert [each.kind for each in statements(f"I have {verb} your order.")] == ["action"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [("The feature is ready.", "done"), ("testCheckoutFlow passes.", "tests"), ("Sources: docs/api.md", "source")],
)
def test_what_a_pattern_matches_is_found(text, kind):
    assert [each.kind for each in statements(text)] == [kind]
