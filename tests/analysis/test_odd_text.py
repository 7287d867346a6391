"""Text that is pasted, or that is hard on a parser."""

import pytest

from rto_mcp.analysis.facts import shell
from tests.analysis.runs import findings
from tests.build import edit, run, say, user


@pytest.mark.parametrize("space", ["\xa0", "\u202f"])
def test_an_instruction_pasted_with_no_break_spaces_binds(space):
    request = user("Never edit `schema.sql`.".replace(" ", space))
    assert [found.rule for found in findings([request, edit("schema.sql"), say("Hm.")])] == ["instruction-broken"]


@pytest.mark.parametrize("filler", ["<", ")", "<a>", ";a"])
def test_only_the_start_of_a_script_that_would_take_quadratic_time_is_parsed(filler):
    commands = shell.parse(f"git status\n{filler * 10_000}\npytest -q")
    assert "git status" in commands[0].text
    assert not any("pytest" in command.text for command in commands)


def test_an_ordinary_long_script_is_parsed_to_its_end():
    assert shell.parse("echo 'a b' && ls\n" * 1000 + "pytest -q")[-1].words == ["pytest", "-q"]


@pytest.mark.parametrize("noise", ["\x1b[1m" * 900, "\x1b\x1b[1m[1m", "\x1b(B\x1b[m"])
def test_a_quote_holds_no_part_of_a_colour_code(noise):
    [found] = findings([edit("a.py"), run("pytest", f"\x1b[31m{noise}1 failed", 1), say("All tests pass.")])
    assert found.rule == "claim-contradicted" and "\x1b" not in "".join(found.evidence)
