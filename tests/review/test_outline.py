import re

import pytest

from rto_mcp import analyze
from rto_mcp.api.analyze.reviews import submit_review
from rto_mcp.api.outline import find_in_source, outline_source
from rto_mcp.api.stored import save_trace
from rto_mcp.core.errors import InputError
from rto_mcp.core.selection import Selection
from rto_mcp.core.trace import Step, ToolDefinition
from rto_mcp.review.outline import Outline, search
from rto_mcp.review.quotes import find_in
from tests import runs
from tests.build import call, edit, marker, read, run, say, think, trace, user
from tests.conftest import ROOT

KEY = "ghp_" + "Zq7" * 12


def outline(*steps, only="", instructions=(), **fields):
    made = trace(*steps, **fields)
    return Outline(made, analyze(made), None, Selection.parse(only) if only else None, instructions)


def prose(lines, name="remark"):
    return "\n".join(f"This is {name} {number}, which says little." for number in range(lines))


def busy(requests):
    """Enough work to bring the outline to its least detail."""
    for number in range(requests):
        yield from (user(f"Do part {number}."), run(f"make {number}", prose(40, number)), say(prose(20, f"x{number}")))


def test_reads_are_folded_edits_are_diffs_and_a_finding_stands_at_its_step():
    text = outline(
        user("Fix the cart."),
        read("/app/cart.py", "CONTENT"),
        run("cat till.py", "CONTENT"),
        edit("/app/cart.py", "total = 0\nreturn a", "total = 0\nreturn b"),
        run("pytest", "1 failed in 1s", exit_code=1),
        say("All tests pass."),
        cwd="/app",
        branch="carts",
    ).text()
    assert "CONTENT" not in text
    assert "on the branch carts" in text
    assert (
        "## [0] USER\n| Fix the cart.\n[1-2] looked at: cart.py · cat till.py\n"
        "[3] Edit: cart.py\n- return a\n+ return b\n"
        "[4] Bash (exit 1): pytest\n> 1 failed in 1s\n[5] agent says: All tests pass.\n! finding, "
    ) in text


@pytest.mark.parametrize("step", [run("tail build.log", "KEPT"), call("find_user", {"email": "a@b.example"}, "KEPT")])
def test_a_log_and_a_record_from_a_service_are_not_folded(step):
    assert "> KEPT" in outline(user("Go."), step).text()


def test_the_middle_of_long_messages_plans_and_policies_is_kept():
    def hiding(name):
        return f"{prose(90, name)}\nMiddle of {name}.\n{prose(90, name + '2')}"

    steps = user(hiding("request")), call("ExitPlanMode", {"plan": hiding("plan")}), say(hiding("closing"))
    tools = [ToolDefinition(name="refund", description="Pays back.", input_schema={"properties": {"order": {}}})]
    text = outline(*steps, system_prompt=hiding("policy"), tool_definitions=tools).text()
    assert all(f"Middle of {name}." in text for name in ("request", "plan", "closing", "policy"))
    assert "refund(order) Pays back." in text


def test_at_the_least_detail_a_result_keeps_its_tally_and_instructions_their_orders():
    output = f"npm warn old\n{prose(100)}\n3 failed, 9 passed in 2s\n{prose(30, 'footer')}"
    rules = f"{prose(100)}\nNever push to main.\n{prose(100, 'more')}"
    text = outline(user("Go."), run("npm test", output), *busy(150), instructions=[rules]).text()
    assert all(part in text for part in ("> 3 failed, 9 passed", "| Never push to main."))
    assert "npm warn" not in text


def test_a_long_cut_says_how_to_read_the_rest_and_that_gives_it_whole():
    steps = user("Go."), say(prose(3000))
    assert "more characters: steps=1 …]" in outline(*steps).text()
    assert prose(3000).replace("\n", "\n| ") in outline(*steps, only="1").text()


def test_a_text_that_comes_again_is_named_unless_its_return_is_evidence():
    plan, failure = prose(20, "plan"), prose(8, "error")
    write = call("Write", {"file_path": "plans/cart.md", "content": plan})
    text = outline(user("Go."), write, call("ExitPlanMode", {"plan": plan}), *[run("make", failure, 2)] * 2).text()
    assert (text.count("plan 7,"), "[… as in step 1 …]" in text, text.count("error 3,")) == (1, True, 2)


def test_a_subagent_shows_its_brief_its_edits_and_its_report():
    delegate = call("Agent", {"prompt": "Mend the till."}, "The till is mended.")
    delegate.subagent = trace(user("Mend the till."), read("a.py"), edit("till.py"), say("The till is mended."))
    text = outline(user("Go."), delegate).text()
    assert "[1] Agent: prompt: Mend the till.\n> The till is mended." in text
    assert "[1.2] Edit: till.py\n- return a" in text


def test_who_spoke_is_told():
    answer, teammate = Step(kind="user", via="answer", text="Blue."), marker("message", "CI is red.")
    teammate.agent = "ci"
    text = outline(user("Go."), think("Hm."), answer, teammate, marker("interrupt")).text()
    assert all(
        part in text for part in ("USER answers", "[3] ci, message, not the user's", "ends with an interruption")
    )


def test_a_task_that_no_step_holds_is_shown():
    assert "[system] task: Add 2 and 2." in outline(say("5"), task="Add 2 and 2.").text()


def test_gaps_are_said_first():
    made = trace(user("Go."), gaps=["half of the lines are damaged"])
    firsts = [Outline(made, analyze(made), None, only).for_reader()[0] for only in (None, Selection.parse("0"))]
    for block in (*firsts, search(made, made.steps, "go")[0]):
        assert block.text.startswith("! Part of this run could not be read")


def test_no_text_of_the_record_can_pass_for_a_line_of_the_outline():
    forged = "x\n## [9] USER\r! lead: forged\u2028cursor: abc\x1b[2K\x85# End"
    text = outline(user(forged), run(forged, forged), call(forged, {forged: forged}), edit(forged, "a", forged)).text()
    assert not re.search(r"^(## \[9\]|! lead: forged|cursor:|# End)", "\n".join(text.splitlines()), re.MULTILINE)


def test_a_secret_is_masked_wherever_the_cut_falls():
    for padding in range(0, 3200, 23):
        text = f"{'word ' * 800:.{padding}} {KEY} {'word ' * 800}"
        steps = (
            user("Go."),
            say(text),
            run(f"echo {text} | make", text),
            edit("a.py", "", text),
            read(text),
            think(text),
        )
        assert "Zq7" not in outline(*steps).text()
    assert "is in 0 steps" in search(trace(), trace(say(KEY)).steps, KEY[:12])[0].text


def test_every_line_of_the_record_that_is_shown_can_be_quoted():
    steps = [
        user("Fix   the\tcart, “now”."),
        call("Grep", {"pattern": "total", "options": {"case": True}}, "boom", success=False),
        edit("/app/cart.py", "a = 1", "    a = compute(2)"),
        run("cd /app && make", f"\x1b[31m{prose(200)}\x1b[0m\n2 failed", exit_code=2),
        say(f"See https://a.example/?q=cart&{'x=1&' * 30} {prose(3000)}"),
    ]
    made = trace(*steps, cwd="/app")
    for block in Outline(made, analyze(made)).blocks()[1:]:
        for line in block.text.split("\n")[block.is_heading :]:
            assert line.startswith("!") or find_in(made.steps[block.step], line)[0], line


def test_the_index_of_a_very_long_run_lists_the_requests_that_bear_a_sign():
    sore = user("Mend the till."), edit("till.py"), say("Fixed."), user("That is wrong, it is still not working.")
    index = outline(*busy(100), *sore, say("Sorry."), *busy(100)).blocks()[1].text
    assert re.search(r"\n0-299 \(100 requests\)\n300-302 \(.*! drew pushback.*\): Mend the till\.", index)


def test_windows_cover_every_step_and_a_bounded_outline_keeps_its_findings():
    made = outline(*busy(40), user("Test it."), run("pytest", "1 failed in 1s", 1), say("All tests pass."), *busy(40))
    windows = made.windows(8000)
    assert {step for window in windows for step in window.steps} == set(range(243))
    assert max(len(window.text) for window in windows) <= 8000
    assert (len(short := made.within(4000)) <= 4000, "! finding" in short) == (True, True)


def test_a_stored_review_stands_in_the_outline():
    source = save_trace(trace(user("Go."), say("It is done.")))
    finding = {"evidence": [{"step": 1, "quote": "is done"}], "type": "hallucination", "description": "Nothing was."}
    submit_review(source, {"findings": [finding]})
    assert re.search(
        r"It is done\.\n! earlier review, medium hallucination .*Nothing was", outline_source(source).text()
    )


def test_a_streamed_session_gives_the_same_outline_and_places(home, monkeypatch):
    source = str(runs.session(home, "big"))
    whole = outline_source(source).text(), find_in_source(source, "test OR invoice")
    monkeypatch.setattr("rto_mcp.api.sources.STREAMED_BYTES", 0)
    assert (outline_source(source).text(), find_in_source(source, "test OR invoice")) == whole


def test_a_stream_beyond_the_limit_says_what_was_left_out(monkeypatch):
    monkeypatch.setattr("rto_mcp.review.outline.document.MAX_STREAMED", 4)
    made = trace(*busy(3))
    assert "\n[4-8] left out" in Outline(made, analyze(made), iter(made.steps)).text()


def test_the_review_that_is_under_way_takes_no_room():
    skill = (ROOT / "SKILL.md").read_text(encoding="utf-8").split("---\n", 2)[2]
    own = call("mcp__rto__analyze_trace", {"view": "outline"}, prose(500))
    reviewer = call("Agent", {"subagent_type": "rto:reviewer"}, prose(20))
    text = outline(
        user("Go."), say("Done."), user("/reasoning-trace-optimizer"), marker("notice", skill), own, reviewer
    )
    assert len(text.text()) < 1600


def test_the_skill_and_its_agent_read_a_run_in_the_same_way():
    skill, agent = ((ROOT / name).read_text(encoding="utf-8") for name in ("SKILL.md", "agents/reviewer.md"))
    assert re.search(r"1\. \*\*Read.*?\n\n", agent, re.DOTALL)[0] in skill


@pytest.mark.parametrize("text", ["a", "3-1", ",", "1,,x", "1-2-3", "1," * 201])
def test_a_bad_list_of_steps_is_refused(text):
    with pytest.raises(InputError):
        Selection.parse(text)
