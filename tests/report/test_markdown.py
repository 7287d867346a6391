from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from rto_mcp import analyze
from rto_mcp.report.markdown import fenced, format_analysis, format_trace, plain
from tests.build import run, say, think, trace, user

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = st.lists(st.sampled_from([*"`*_[]()<>!#|&~\\-+=.: \na1", "```", "<b>", "&lt;", "12. "])).map("".join)


@given(MARKUP.filter(str.strip))
def test_plain_text_is_shown_as_it_is(text):
    opening, inline, _ = MARKDOWN.parse(plain(text))
    assert opening.type == "paragraph_open"
    assert [(child.type, child.content) for child in inline.children] == [("text", " ".join(text.split()))]


@given(MARKUP)
def test_nothing_closes_a_fence(text):
    assert [(token.type, token.content) for token in MARKDOWN.parse(fenced(text))] == [("fence", text + "\n")]


def test_a_trace_shows_each_step_and_both_ends_of_a_long_output():
    long_run = run("make", "first" + "." * 9000 + "last", exit_code=2)
    text = format_trace(trace(user("Build it"), think("Use make."), long_run, say("It fails."), task="Build it"))
    for part in ("- Task: Build it", "Use make.", "Bash (exit 2)", "first", "characters left out", "last", "It fails."):
        assert part in text


def test_the_requests_stand_in_a_table_with_plain_headings():
    text = format_analysis(analyze(trace(user("Build it"), run("make", "ok"), say("Built."))))
    assert "| Step | Time | Cost | Files | Checks | Ended | Request |" in text
