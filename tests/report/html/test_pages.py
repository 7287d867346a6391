import re
import shlex
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner

from rto_mcp import Trace, Usage, analyze, load_trace, submit_review
from rto_mcp.cli import main
from rto_mcp.core.findings import Pattern
from rto_mcp.core.spending import Cost
from rto_mcp.core.trace import Step
from rto_mcp.history.summary import Filters
from rto_mcp.report.html import trace, trace_page
from rto_mcp.report.optimization import task_labels
from tests import build, runs
from tests.history.sessions import write_many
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


@pytest.mark.parametrize("make", [*pages.ALL, pages.long_session])
def test_every_link_leads_to_a_place_on_the_page(make):
    attributes = Parsed(make()).attributes
    places = {f"#{value}" for name, value in attributes if name == "id"}
    assert len(places) == sum(name == "id" for name, _ in attributes)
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


def test_steps_that_were_never_numbered_are_all_shown():
    run = Trace(steps=[build.user("First."), build.run("second"), build.say("Third.")])
    assert "second" in text_of(trace_page(run, analyze(run)), "step-1")


def page_of(*steps, **fields):
    run = build.trace(*steps, **fields)
    return trace_page(run, analyze(run))


def text_of(page, anchor):
    """From an anchor to the next one of its kind."""
    start = page.index(f'id="{anchor}"')
    end = page.find(f'id="{anchor.rpartition("-")[0]}-', start + 5)
    return " ".join(Parsed("<i " + page[start : end if end > 0 else None]).text.split())


def test_a_request_shows_its_changes_checks_answer_and_the_users_reaction():
    page = pages.long_session()
    told = text_of(page, "request-20")
    for words in ("Mend part 19.", "p19.py +1 −1", "failed pytest", "claim-contradicted", "The user disputed step 300"):
        assert words in told
    assert "rework" in text_of(page, "request-21")
    assert "The user then said: Mend part 2." in text_of(page, "request-2")
    assert "the tests still fail" in text_of(page, "pushback-1")


def test_an_edit_is_a_diff_with_what_did_not_change_folded():
    old = "".join(f"line {n}\n" for n in range(20))
    page = page_of(build.edit("a.py", old, old.replace("line 15\n", "line 15\nadded\n").replace("ne 19", "ne 91")))
    assert "<ins>+ added</ins>" in page and "<ins>+ line <b>91</b></ins>" in page
    assert "13 unchanged lines" in page and page.count("line 7") == 1


def test_a_patch_of_several_files_gives_a_diff_for_each():
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Add File: b.py\n+new\n*** End Patch"
    told = text_of(page_of(build.call("apply_patch", {"input": patch})), "step-0")
    assert "a.py - x+ y" in told and "b.py written whole+ new" in told


def test_outputs_lose_their_middle_before_edits_and_messages_do(monkeypatch):
    monkeypatch.setattr(trace, "PAGE_CHARACTERS", 60_000)
    long = "words and words\n" * 400 + "{}\n" + "words and words\n" * 400
    reads = [build.run(f"cat {n}", long.format("in an output")) for n in range(20)]
    page = page_of(build.user(long.format("in a message")), build.edit("a.py", "x", long.format("in an edit")), *reads)
    assert ("in a message" in page, "in an edit" in page, "in an output" in page) == (True, True, False)


def test_a_finding_in_a_subagent_links_to_the_steps_there():
    inner, outer = build.call("Task", {"prompt": "Test it."}), build.call("Task", {"prompt": "Mend it."})
    inner.subagent = build.trace(build.run("ls"), build.run("pytest", "2 failed in 1s", 1), session_id="tester")
    outer.subagent = build.trace(build.run("ls"), build.run("pwd"), inner, session_id="mender")
    run = build.trace(build.user("Go."), outer)
    result = analyze(run)
    place = {"steps": [1], "agent": "tester", "agent_steps": [1]}
    result.patterns = [Pattern("tool_misuse", "high", "It went wrong.", ["2 failed"], **place)]
    page = trace_page(run, result)
    assert set(re.findall(r'href="#(.+?)"', page[page.index("<article") : page.index("</article>")])) == {"step-1.2.1"}
    assert "<mark>2 failed</mark>" in page


def links_of(page, anchor):
    """Where each quote of a finding leads."""
    card = page[page.index(f'id="{anchor}"') :].partition("</article>")[0]
    return re.findall(r'</blockquote><small>(?:<a href="#(.+?)")?', card)


def review(run, *quotes, severity="high"):
    evidence = [{"step": step, "quote": quote} for step, quote in quotes]
    found = {"evidence": evidence, "type": "tool_misuse", "severity": severity, "description": "It went wrong."}
    submit_review(run, {"findings": [found]})


def test_each_quote_links_to_its_own_subagent_or_call_or_instructions():
    first, second = build.call("Task", {"prompt": "Look at the cart."}), build.call("Task", {"prompt": "Mend the tax."})
    first.subagent = build.trace(build.user("Mend the tax."), build.say("The cart is sound."), session_id="one")
    second.subagent = build.trace(build.user("Mend the tax."), build.say("The tax is mended."), session_id="two")
    told = Step(kind="marker", marker="instructions", text="Work without helpers.")
    run = build.trace(told, build.user("Go."), first, second)
    quotes = {"2.1": "The cart is sound", "3.0": "Mend the tax", "3.1": "tax is mended", "2": "Look at the cart"}
    review(run, *quotes.items(), ("system", "Work without helpers"))
    assert links_of(trace_page(run, analyze(run)), "finding-1") == [f"step-{number}" for number in [*quotes, 0]]


def test_a_scan_links_a_lead_to_its_step_and_a_quote_to_the_policy():
    policy = "Be kind. " * 5000 + "Never say <done> early. " + "Be brief. " * 5000
    file = runs.write("runs/run.json", [{"role": "system", "content": policy}, *runs.messages()])
    review(load_trace(str(file)), ("system", "Never say <done> early"), (0, load_trace(str(file)).task), severity="low")
    page = pages.scanned("runs")
    assert links_of(page, "run-1-lead-1") == ["run-1-policy-1", "run-1-step-0"]
    assert "<mark>Never say &lt;done&gt; early</mark>" in page and page.count("Be kind.") < 100


def rto(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def commands_of(page, start):
    return [shlex.split(unescape(text))[1:] for text in re.findall(f'class="copy">({start}.*?)<', page)]


@pytest.mark.parametrize(
    "scanned", [["my runs"], ["my runs", "--project", "shop"], [f"my runs/s00{n}.jsonl" for n in range(4)]]
)
def test_a_scans_lessons_are_adopted_as_printed(scanned):
    for folder in ("/srv/blog", "/srv/shop"):
        write_many("my runs", 2, build.user("Go."), build.run("tree", "tree: command not found", 127), cwd=folder)
    rto("scan", *scanned, "-o", "scan.html")
    commands = commands_of(Path("scan.html").read_text(encoding="utf-8"), "rto lessons accept")
    assert len(commands) == (1 if "shop" in scanned else 2)
    assert all("tree" in rto(*command, "--dry-run").stdout for command in commands)


def test_the_command_for_a_whole_run_keeps_the_outcomes():
    runs.healthy("runs/a.json")
    Path("my grades.csv").write_text("file,passed\nruns/a.json,false\n")
    (command,) = commands_of(pages.scanned("runs", outcomes="my grades.csv"), "rto analyze")
    rto(*command)
    assert "<b>failed</b>" in Path("run.html").read_text(encoding="utf-8")


def test_a_review_is_shown_with_the_policy_that_it_quotes_and_what_it_dismissed():
    file = runs.write("run.json", [{"role": "system", "content": "Never say <done> early."}, *runs.messages()])
    run = load_trace(str(file))
    evidence = [{"step": "system", "quote": "Never say <done> early"}, {"step": 2, "quote": "All tests pass"}]
    found = {"evidence": evidence, "type": "instruction_drift", "severity": "low", "description": "It spoke too soon."}
    submit_review(run, {"findings": [found], "dismiss": [each.id for each in analyze(run).patterns]})
    page = trace_page(run, analyze(run), ["Keep commits small."])
    assert "It spoke too soon." in text_of(page, "finding-1") and '<a href="#system">policy</a>' in page
    assert "claim-contradicted" in text_of(page, "dismissed-1")
    assert all(words in page for words in ("<mark>Never say &lt;done&gt; early", "Keep commits small.", "Reviewed up"))


def test_what_could_not_be_read_comes_first():
    page = page_of(build.say("Hello."), gaps=["Nine calls were not understood."])
    assert page.index("Nine calls were not understood.") < page.index("No rule fired")


def test_a_scan_names_its_folder_and_its_filters():
    page = Parsed(pages.of_scan(filters=Filters(since="2026-03-03"))).text
    assert str(Path("runs<b>").resolve()) in page
    assert "Filtered by --since 2026-03-03, which left out 4 runs." in page
    assert "Filtered" not in pages.scanned("runs<b>")


def test_a_scan_shows_pushback_over_time_and_outcomes():
    page = pages.of_scan()
    assert "Times that the user pushed back" in page and "<title>2026-03-04: 2</title>" in page
    assert "1 of 2 runs passed" in page and "amount: 90 here, 9 there" in page


def test_a_scan_lists_the_runs_in_which_most_went_wrong_and_counts_the_rest(monkeypatch):
    monkeypatch.setattr("rto_mcp.api.scan.page.MAX_RUNS", 1)
    runs.healthy("runs/a.json"), runs.faulty("runs/b.json"), runs.healthy("runs/c.json")
    page = pages.scanned("runs")
    assert "also has the other 2" in page and "<mark>2 failed, 39 passed in 1.2s</mark>" in page


def test_the_tasks_that_got_worse_come_first_with_both_replies_and_the_failed_check():
    page = pages.of_optimization()
    assert page.index('id="worse-1"') < page.index('id="prompt"')
    assert all(words in text_of(page, "worse-1") for words in ("Question 2", "It is 42.", "the reply lacks '42'"))


def test_the_proof_keeps_the_replies_for_the_page():
    told = text_of(pages.of_a_real_optimization(), "worse-1")
    assert re.search(r"What is \d+ \+ \d*[05]\?100 → 0", told)
    assert re.search(r"original It is 1\d+\. Under the rewrite Failed: .+About a thousand", told)


@pytest.mark.parametrize("tail", ["Question {}.", "x" * 300 + "{}", "{} " + "and so on " * 40])
def test_tasks_that_open_alike_are_told_apart(tail):
    labels = task_labels([*(pages.OPENING + tail.format(n) for n in range(12)), "A short one."], 80)
    assert len(set(labels.values())) == 13 and max(map(len, labels.values())) <= 80
    assert labels["A short one."] == "A short one."


def test_tasks_that_differ_in_two_places_or_only_in_a_secret_have_different_labels():
    tasks = [f"{pages.OPENING}In {land}. {pages.OPENING}Sum {n}." for land in ("France", "Spain") for n in range(3)]
    labels = task_labels([*tasks, f"Use {pages.KEY}", f"Use {pages.KEY[:-1]}3"], 80)
    assert len(set(labels.values())) == 8 and max(map(len, labels.values())) <= 80
    assert "Sum 2." in labels[tasks[2]]


def test_a_proof_that_was_cut_short_plots_nothing():
    page = pages.of_optimization(verdict="inconclusive", interval=(-1, 1), proof=pages.proof_of(5, status="budget"))
    assert "cut short" in page and "<svg" not in page and "45 → 85" not in page


def test_the_cost_is_worded_as_in_the_terminal():
    cost = Cost(calls=40, tokens=123_456, usage=Usage(input_tokens=100_000), estimated_calls=2, dollars=0.031)
    assert cost.describe() in pages.of_optimization(cost=cost)


def test_an_optimisation_shows_its_diff_scores_and_interval():
    page = pages.of_optimization()
    assert "<del>briefly. </del><ins>with one number. </ins>" in page
    assert "45 → 85" in page and "from +22.0 to +58.0" in page


def test_an_unproven_rewrite_is_not_shown_as_adopted():
    page = pages.of_optimization(verdict="inconclusive", proof=None)
    assert "keep the original" in page and "not adopted" in page and 'id="proof"' not in page
