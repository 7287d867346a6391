import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from rto_mcp.api.install import install
from rto_mcp.api.install.clients import find_client
from rto_mcp.api.install.doctor import diagnose
from rto_mcp.cli import main
from rto_mcp.core.settings import load_settings
from rto_mcp.guard.journal import Decision, record


def problems():
    return {check.name: check.detail for check in diagnose(Path.cwd(), load_settings).checks if not check.ok}


def test_a_fresh_machine_has_no_problem_and_is_told_how_to_install():
    assert problems() == {}
    assert "run `rto install claude-code`" in CliRunner().invoke(main, ["doctor"]).output


def test_the_registered_server_is_started_and_a_changed_file_is_noticed():
    install("claude-code")
    (find_client("claude-code").skill_folder / "SKILL.md").write_text("old")
    assert "the server starts, but" in problems()["claude-code"]


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_a_server_whose_python_is_gone_is_a_problem(client, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/gone/python")
    install(client)
    assert "does not start" in problems()[client]


@pytest.mark.parametrize(
    ("text", "cause"), [('mode = "loud"', "off, warn, correct"), ('muted = ["lop"]', "lop"), ("mode =", ".rto.toml")]
)
def test_a_mistake_in_the_projects_settings_is_named(text, cause):
    Path(".rto.toml").write_text(text)
    assert cause in problems()["guard"]


def test_a_note_is_still_shown_after_many_silent_decisions():
    record(Decision(action="note", reason="It looped.", rules=["some-rule"]))
    for _ in range(30):
        record(Decision(action="silent", reason="all is well"))
    output = CliRunner().invoke(main, ["doctor", "--last", "3"]).output
    assert "some-rule: It looped." in output
    assert output.count("all is well") == 3


def test_a_key_is_not_shown(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "plainword")
    output = CliRunner().invoke(main, ["doctor", "--json"]).output
    assert "anthropic" in output
    assert "plainword" not in output
