"""The pages in a real Chromium."""

import shutil
from pathlib import Path

import pytest

from rto_mcp.analysis import analyze
from rto_mcp.report.html import trace_page
from tests.build import run, say, trace, user
from tests.report.html import pages

pytestmark = pytest.mark.verify

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from playwright.sync_api import sync_playwright

    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    environment = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, env=environment)


@pytest.fixture
def show(browser):
    """Opens a page. The test fails if it asks for anything, or if the browser complains of it."""
    page, trouble = browser.new_page(), []
    address = Path("report.html").resolve().as_uri()
    page.on("request", lambda request: request.url.startswith(address) or trouble.append(request.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))

    def opened(html):
        Path("report.html").write_text(html, encoding="utf-8")
        page.goto(address)
        return page

    yield opened
    page.close()
    assert trouble == []


def focused(page):
    return page.evaluate("document.activeElement.closest('[id]').id")


@pytest.mark.parametrize("make", pages.ALL)
def test_hostile_text_is_shown_and_does_nothing_even_on_a_phone(show, make):
    page = show(make())
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert "<script>window.hit=1</script>" in page.inner_text("main")
    assert page.evaluate("window.hit") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_policy_would_stop_a_script_that_got_through(browser):
    page = browser.new_page()
    page.set_content(pages.of_trace().replace("<main>", "<main><script>window.hit=1</script>"))
    assert page.evaluate("window.hit") is None


def test_the_theme_follows_the_system_and_the_key(show):
    page = show(pages.of_trace())
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.keyboard.press("t")
    assert page.evaluate(background) == light


def test_the_keyboard_reaches_findings_steps_and_subagents(show):
    page = show(pages.of_trace())
    for key, place in (("n", "step-4"), ("j", "step-5"), ("p", "step-4"), ("k", "step-3"), ("j", "step-4")):
        page.keyboard.press(key)
        assert focused(page) == place
    page.keyboard.press("Enter")
    assert page.inner_text("#step-4 mark") == "2 failed, 3 passed in 1s"

    page.keyboard.type("/only the SUBAGENT")
    assert page.locator(".step:not([hidden])").evaluate_all("all => all.map(s => s.id)") == ["step-2", "step-2.1"]
    page.keyboard.press("Enter")
    assert focused(page) == "step-2"
    page.press(".claims a >> nth=0", "Enter")
    assert (focused(page), page.input_value("#search"), page.is_visible("#step-5 pre")) == ("step-5", "", True)


def test_lessons_unfold_to_their_evidence(show):
    page = show(pages.of_scan())
    page.keyboard.type("/tree\n\n")
    assert page.inner_text("#found") == "1 of 2"
    assert "rto show" in page.inner_text(".lesson[open]")


def test_five_thousand_steps_are_searchable_and_only_those_in_view_are_laid_out(show):
    steps = [run(f"cat part-{n}.txt", f"needle-{n}-end\n" + "text " * 800) for n in range(4997)]
    long = trace(user("Go."), *steps, run("pytest", "1 failed in 1s", 1), say("All tests pass."))
    page = show(trace_page(long, analyze(long)))
    assert Path("report.html").stat().st_size < 10_000_000
    assert not page.evaluate("document.getElementById('step-2500').checkVisibility({contentVisibilityAuto: true})")
    page.click(".timeline circle")
    page.click("#finding-1 a >> nth=0")
    page.wait_for_selector("#step-4998 mark")
    page.fill("#search", "needle-4321-end")
    assert page.locator(".step:visible").count() == 1
