"""The pages in a real Chromium."""

import shutil
from pathlib import Path

import pytest

from rto_mcp.analysis import analyze
from rto_mcp.core.findings import Pattern
from rto_mcp.report.html import trace_page
from tests.build import call, edit, run, say, trace, user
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


def visible_steps(page):
    return page.locator(".step:visible").evaluate_all("steps => steps.map(step => step.id)")


def is_at_top(page, selector):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return 40 < page.locator(selector).bounding_box()["y"] < 120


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


def test_the_theme_outlasts_a_reload(show):
    page = show(pages.of_trace())
    page.click("#theme")
    page.reload()
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"


def test_the_keyboard_reaches_findings_steps_and_subagents(show):
    page = show(pages.of_trace())
    for key, place in (("n", "step-4"), ("j", "step-5"), ("p", "step-4"), ("k", "step-3"), ("j", "step-4")):
        page.keyboard.press(key)
        assert focused(page) == place
    page.keyboard.press("Enter")
    assert page.inner_text("#step-4 mark") == "2 failed, 3 passed in 1s"

    page.keyboard.type("/SUBAGENT only")
    assert visible_steps(page) == ["step-2", "step-2.1"]
    page.keyboard.press("Enter")
    assert focused(page) == "step-2"
    page.click("nav a[href='#claims']")
    page.press(".claims a >> nth=0", "Enter")
    assert (focused(page), page.input_value("#search"), page.is_visible("#step-5 pre")) == ("step-5", "", True)


def test_j_and_k_go_on_from_what_is_in_view(show):
    page = show(pages.long_session())
    page.keyboard.press("j")
    for key, request in (("j", 15), ("k", 14)):
        page.evaluate("document.activeElement.blur(); document.getElementById('request-15').scrollIntoView()")
        page.keyboard.press(key)
        assert focused(page) == f"request-{request}"
    page.evaluate("document.getElementById('request-25').scrollIntoView()")
    page.keyboard.type("j\nj")
    assert focused(page) == "step-361"


def test_search_takes_words_in_any_order_or_a_phrase_and_marks_them(show):
    page = show(pages.long_session())
    page.fill("#search", "HAYSTACK 17x3")
    assert (visible_steps(page), page.inner_text("#found")) == (["step-259"], "1 found")
    assert page.locator("mark.hit:visible").all_inner_texts() == ["17x3", "haystack"]
    page.fill("#search", '"haystack 17x3" (')
    assert page.is_visible("#nothing")
    page.fill("#search", "haystack")
    page.locator("#step-440").scroll_into_view_if_needed()
    page.wait_for_selector("#step-440 q mark.hit")
    page.fill("#search", "")
    assert page.locator("mark.hit, summary q, .work[open]").count() == 0
    page.select_option("#kind", "Failed calls")
    assert visible_steps(page) == ["step-299"]


def test_search_finds_the_words_of_findings_leads_and_a_review(show):
    session = trace(user("Go."), run("ls"), say("Done."))
    result = analyze(session)
    result.analyzer_thinking = "An okapi was weighed."
    result.patterns = [
        Pattern("tool_misuse", "high", "A zebra got in.", steps=[1], origin="judge"),
        *(Pattern("tool_misuse", "low", f"Is yak-{n} loose?", steps=[1]) for n in range(4)),
    ]
    page = show(trace_page(session, result))
    for word in ("zebra", "yak-2", "okapi"):
        page.fill("#search", word)
        assert (page.inner_text("#found"), page.locator("mark.hit:visible").all_inner_texts()) == ("1 found", [word])
        assert page.locator("article:visible").count() == (word != "okapi")
    page.fill("#search", "zebra")
    page.click("#finding-1 a")
    assert page.is_visible("#step-1 pre >> nth=0")


def test_back_returns_to_the_link_that_was_followed(show):
    page = show(pages.long_session())
    link = page.locator("#finding-1 .quote a >> nth=0")
    link.scroll_into_view_if_needed()
    before = link.bounding_box()["y"]
    link.click()
    assert (is_at_top(page, "#step-299"), page.is_visible("#step-299 mark")) == (True, True)
    page.go_back()
    assert link.bounding_box()["y"] == pytest.approx(before, abs=2)
    page.go_forward()
    assert is_at_top(page, "#step-299")


def test_each_bar_of_the_timeline_opens_a_step_of_its_colour(show):
    page = show(pages.long_session())
    check = (
        "bar => document.getElementById(bar.parentNode.getAttribute('href').slice(1)).matches('.' + bar.classList[0])"
    )
    assert page.locator(".timeline rect:not(.span)").evaluate_all(f"bars => bars.map({check})") == [True] * 151
    page.click(".timeline rect.failed")
    assert (focused(page), is_at_top(page, "#step-299")) == ("step-299", True)


def test_no_name_or_badge_is_cut_on_a_phone(show):
    name = "mcp__customer_records__update_the_shipping_address_of_an_order"
    session = trace(user("Go."), call(name, {"id": 1}), edit("a.py"), run("pytest", "1 failed", 1), say("Tests pass."))
    page = show(trace_page(session, analyze(session)))
    page.set_viewport_size({"width": 360, "height": 800})
    fits = "e => e.checkVisibility() && e.scrollWidth <= e.clientWidth + 1 && e.getBoundingClientRect().right <= 360"
    labels = page.locator(".step > summary :is(b, .badge), nav a")
    assert labels.count() > 8 and all(labels.evaluate_all(f"all => all.map({fits})"))


def test_a_lesson_leads_to_its_step_and_back_to_the_search(show):
    page = show(pages.of_scan())
    page.keyboard.type("/tree installed\n\n")
    page.click(".lesson[open] a >> nth=0")
    assert "tree: command not found" in page.inner_text(f"#{focused(page)} .output")
    page.go_back()
    assert (page.input_value("#search"), page.is_visible(".lesson[open] a >> nth=0")) == ("tree installed", True)


def test_runs_sort_both_ways_with_the_unknown_last(show):
    page = show(pages.of_scan())

    def after_sorting(key):
        page.click(f".sort[data-list=run-list][data-key={key}]")
        return page.locator(".run").evaluate_all(f"runs => runs.map(run => run.dataset.{key}.slice(0, 10))")

    first, second = ["2026-03-02"] * 2, ["2026-03-04"] * 2
    assert after_sorting("day") == [*second, *first, "", ""]
    assert after_sorting("day") == [*first, *second, "", ""]
    assert after_sorting("steps") == ["7", "7", "5", "5", "4", "4"]


def test_five_thousand_steps_are_searchable_and_only_those_in_view_are_built(show):
    steps = [run(f"cat part-{n}.txt", f"needle-{n}-end\n" + "text " * 800) for n in range(4997)]
    long = trace(user("Go."), *steps, run("pytest", "1 failed in 1s", 1), say("All tests pass."))
    page = show(trace_page(long, analyze(long)))
    assert Path("report.html").stat().st_size < 10_000_000
    page.click(".timeline circle")
    page.click("#finding-1 a >> nth=0")
    page.wait_for_selector("#step-4998 mark")
    assert page.locator("#step-2500").count() == 0
    page.evaluate("location.hash = 'step-2500'")
    page.wait_for_selector("#step-2500[open]")
    assert is_at_top(page, "#step-2500")
    page.keyboard.press("k")
    assert focused(page) == "step-2499"
    page.keyboard.press("n")
    assert focused(page) == "step-4998"
    page.fill("#search", "needle-4321-end")
    assert page.locator(".step:visible").count() == 1


def test_steps_that_are_built_late_stay_text_and_are_there_without_scripts(show, browser, monkeypatch):
    monkeypatch.setattr("rto_mcp.report.html.trace.LONG_RUN", 0)
    steps = [step for n in range(40) for step in (user(f"Part {n}."), run("ls", f"</noscript>{n}&{pages.HOSTILE}"))]
    html = trace_page(trace(*steps), analyze(trace(*steps)))
    page = show(html)
    page.fill("#search", "</noscript>39&</pre>")
    assert (visible_steps(page), page.locator("img").count()) == (["step-79"], 0)
    page.fill("#search", "")
    page.click("#request-2 summary")
    page.wait_for_selector("#step-3")
    plain = browser.new_page(java_script_enabled=False)
    plain.set_content(html)
    assert plain.locator(".step").count() == 80
