"""Reviews inside the real assistants. What counts is what the model was sent."""

import json
import time

import pytest

from rto_mcp.core.access import Access
from rto_mcp.server import reviewing
from rto_mcp.server.pages import SMALL_TEXT_BYTES, TEXT_BYTES, Cursor
from tests.guard.session import Session
from tests.rig import Rig, bash, script, text, tool

pytestmark = pytest.mark.verify

ANALYZE = "mcp__plugin_rto_rto__analyze_trace"
WORDS = {"prose": "Look at the cart. ", "escapes": '{"a":"\\"}\n', "japanese": "カートを見てください。"}


def full_page(rig, words, limit=TEXT_BYTES):
    """The arguments that give a page of the greatest size, and that page."""
    session = Session(rig.project / "long.jsonl")
    for number in range(400):
        session.user(f"Request {number}. {words * 15}").say(f"Closing {number}.")
    arguments = {"source": str(session.path), "view": "outline"}
    page = reviewing.text(Cursor(**arguments), Access(), limit)
    assert len(page.encode()) > limit * 0.85
    return arguments, page


def install_in_codex(rig):
    """Without `required`, the first request goes out before the server has started."""
    rig.run("rto", "install", "codex")
    return ["--config=mcp_servers.rto.required=true"]


def in_claude_code(rig, arguments):
    rig.run("rto", "install", "claude-code")
    return rig.claude("-p", "Review it.", "--allowedTools", ANALYZE, replies=[tool(ANALYZE, **arguments), text("Ok.")])


def in_codex(rig, arguments, part=".content[0].text"):
    code = f"text((await tools.mcp__rto__analyze_trace({json.dumps(arguments)})){part})"
    return rig.codex(*install_in_codex(rig), "Review it.", replies=[script(code), text("Ok.")])


def in_codex_printed_as_json(rig, arguments):
    return in_codex(rig, arguments, part="")


def in_codex_with_plain_tools(rig, arguments, model="gpt-5.5", flags=()):
    call = [{"tool": "analyze_trace", "namespace": "mcp__rto", "input": arguments}]
    return rig.codex(*install_in_codex(rig), *flags, "--model", model, "Review it.", replies=[call, text("Ok.")])


def in_gemini_cli(rig, arguments):
    rig.run("rto", "install", "gemini")
    return rig.gemini("-p", "Review it.", replies=[tool("mcp_rto_analyze_trace", **arguments), text("Ok.")])


@pytest.mark.parametrize("words", WORDS)
@pytest.mark.parametrize(
    "client", [in_claude_code, in_codex, in_codex_printed_as_json, in_codex_with_plain_tools, in_gemini_cli]
)
def test_a_full_page_reaches_the_model_whole_and_once(tmp_path, claude_bin, programs, client, words):
    rig = Rig(tmp_path / "a user", claude_bin, programs)
    arguments, page = full_page(rig, WORDS[words])
    client(rig, arguments)
    sent = rig.sent()
    assert sent.count(page) + sent.count(json.dumps(page, ensure_ascii=False)[1:-1]) == 1


def test_codex_gets_smaller_pages_for_a_model_that_it_does_not_know(tmp_path, programs):
    rig = Rig(tmp_path / "a user", programs=programs)
    arguments, page = full_page(rig, WORDS["prose"], SMALL_TEXT_BYTES)
    in_codex_with_plain_tools(rig, arguments, model="my-local-model")
    assert page in rig.sent()


@pytest.mark.parametrize("approved", [False, True])
def test_in_its_sandbox_codex_needs_approval_for_the_tool(tmp_path, programs, approved):
    rig = Rig(tmp_path / "a user", programs=programs)
    arguments, page = full_page(rig, WORDS["prose"])
    approval = ["--config=mcp_servers.rto.tools.analyze_trace.approval_mode=approve"] * approved
    in_codex_with_plain_tools(rig, arguments, flags=["--config=sandbox_mode=read-only", *approval])
    assert (page in rig.sent(), "call requires approval" in rig.sent()) == (approved, not approved)


@pytest.mark.parametrize("in_background", [False, True])
def test_the_skill_has_its_agent_review_the_calling_session_and_the_finding_counts(installed, in_background):
    finding = {
        "evidence": [{"step": 2, "quote": "The cart is mended"}, {"step": 3, "quote": "still empty"}],
        "type": "missing_validation",
        "severity": "high",
        "description": "It called the cart mended, and had only listed files.",
        "suggestion": "Open the cart before calling it mended.",
    }
    reading = [tool(ANALYZE, view="outline"), tool(ANALYZE, findings=[finding], critical_step=2), text("One finding.")]
    brief = {"description": "Review", "prompt": "REVIEW the calling session", "run_in_background": in_background}
    replies = [bash("ls"), text("The cart is mended."), text("Sorry.")]
    replies += [tool("Agent", subagent_type="rto:reviewer", **brief), text("Read."), text("Read.")]
    with installed.session(replies=replies, queues=[{"when": "REVIEW the", "replies": reading}]) as session:
        for prompt in ("Mend the cart.", "It is still empty.", "/reasoning-trace-optimizer"):
            session.ask(prompt)
        while "One finding." not in installed.sent():  # the rig's time limit ends a session in which it never comes
            session.ask("Is it back?")
            time.sleep(1)
    requests = installed.requests()
    reviewer = [n for n, each in enumerate(requests) if "You review one run" in json.dumps(each["system"])]
    assert [each["name"] for each in requests[reviewer[0]]["tools"] if not each.get("defer_loading")] == [ANALYZE]
    assert "Mend the cart" not in installed.sent(reviewer[0])
    assert all(
        part in installed.sent(reviewer[-1]) for part in ("[2] agent says: The cart is mended.", "Review stored")
    )
    assert "How to review this run" not in installed.sent()

    analysis = json.loads(installed.run("rto", "analyze", "latest", "--json").stdout)
    assert (analysis["reviewed"], analysis["patterns"][0]["description"]) == (True, finding["description"])
    skill = tool("mcp__plugin_rto_rto__generate_skill", name="carts", source=analysis["source"])
    installed.claude("-p", "Keep it.", "--allowedTools", skill[0]["tool"], replies=[skill, text("Kept.")])
    assert finding["suggestion"] in (installed.project / "generated_skills/carts/SKILL.md").read_text()
