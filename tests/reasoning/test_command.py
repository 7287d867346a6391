import pytest
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.reasoning.command import ThinkCommand, parse_command, parse_words


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (" ", ThinkCommand("help")),
        ("OFF", ThinkCommand("off")),
        ("status\n", ThinkCommand("status")),
        ("Deep", ThinkCommand("set", "deep")),
        ("deep why is it\n  slow?", ThinkCommand("solve", "deep", "why is it\n  slow?")),
        ("deep: learning rates", ThinkCommand("solve", "deep", "learning rates")),
    ],
)
def test_commands(text, command):
    assert parse_command(text) == command


@pytest.mark.parametrize(
    "text",
    [
        "off by one in the pager",
        "status codes are wrong",
        "help me",
        "deep learning or trees?",
        "deeper",
        "shallow copy bug",
    ],
)
def test_a_problem_that_begins_like_a_command_is_a_problem(text):
    assert parse_command(text) == ThinkCommand("solve", None, text)


def test_a_shells_quotes_separate_the_mode_from_the_problem():
    assert parse_words(["deep", "copy a graph"]) == ThinkCommand("solve", "deep", "copy a graph")
    assert parse_words(["deep copy a graph"]) == ThinkCommand("solve", None, "deep copy a graph")


@given(st.sampled_from(["", "deep ", "off ", "status"]), st.text())
def test_the_problem_is_always_the_users_own_words(start, rest):
    command = parse_command(start + rest)
    assert (start + rest).strip().endswith(command.problem)
    assert bool(command.problem) == (command.action == "solve")
