from html.parser import HTMLParser

import pytest

from rto_mcp.analysis import analyze
from rto_mcp.report.html import trace, trace_page
from tests import build
from tests.report.html import pages


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("make", pages.ALL)
def test_markup_stays_text_and_secrets_are_masked(make):
    page = make()
    parsed = Parsed(page)
    assert (parsed.tags.count("script"), parsed.tags.count("style"), "img" in parsed.tags) == (1, 1, False)
    assert not [name for name, _ in parsed.attributes if name.startswith("on") or name in ("src", "style")]
    assert "<script>window.hit=1</script>" in parsed.text
    assert "[secret]" in page and "a1B2" not in page


@pytest.mark.parametrize("make", pages.ALL)
def test_every_link_leads_to_a_place_on_the_page(make):
    attributes = Parsed(make()).attributes
    places = {f"#{value}" for name, value in attributes if name == "id"}
    assert {value for name, value in attributes if name == "href"} - places == {"data:,"}


def test_a_cited_step_keeps_its_quote_when_the_others_are_cut(monkeypatch):
    monkeypatch.setattr(trace, "PAGE_CHARACTERS", 0)
    noise = "line\n" * 500
    steps = [build.run("cat log", f"{noise}hidden\n{noise}"), build.run("pytest", f"{noise}2 failed in 1s\n{noise}", 1)]
    run = build.trace(*steps, build.say("All tests pass."))
    page = trace_page(run, analyze(run))
    assert "<mark>2 failed in 1s</mark>" in page
    assert "characters left out" in page and "\nhidden\n" not in page


def test_an_empty_run_has_a_page():
    assert "No rule fired" in trace_page(build.trace(), analyze(build.trace()))


def test_an_optimisation_shows_its_diff_scores_and_interval():
    page = pages.of_optimization()
    assert "<del>briefly. </del><ins>with one number. </ins>" in page
    assert "45 → 85" in page and "from +22 to +58" in page


def test_an_unproven_rewrite_is_not_shown_as_adopted():
    page = pages.of_optimization(verdict="inconclusive", proof=None)
    assert "keep the original" in page and "not adopted" in page and 'id="proof"' not in page
