import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from rto_mcp.api.install import install
from rto_mcp.api.install.clients import find_client
from rto_mcp.api.install.doctor import diagnose
from rto_mcp.cli import main
from rto_mcp.core.settings import load_settings
from rto_mcp.core.store import config_folder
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


def said_of(client):
    return next(check for check in diagnose(Path.cwd(), load_settings).checks if check.name == client)


def test_codex_is_told_the_names_of_the_variables_and_no_value(monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "xai-plainword")
    install("codex")
    assert "plainword" not in find_client("codex").settings[0].read_text()
    assert "with the model grok-4.7" in said_of("codex").detail


def test_what_gemini_cli_withholds_is_named_and_can_be_saved_with_its_address(monkeypatch):
    exported = {"RTO_API_KEY": "it's\\a-key", "RTO_BASE_URL": "http://localhost:1/v1", "RTO_MAX_TOKENS": "900"}
    for name, value in (exported | {"OPENAI_API_KEY": "not-in-use"}).items():
        monkeypatch.setenv(name, value)
    config_folder().mkdir(parents=True)
    (saved := config_folder() / ".env").write_text("# mine\nexport RTO_API_KEY=old\nRTO_RETRIES=1")
    assert "--save-key" in CliRunner().invoke(main, ["install", "gemini"]).stderr
    assert "does not pass it your model and key, RTO_MAX_TOKENS" in problems()["gemini"]
    assert "a-key" not in CliRunner().invoke(main, ["install", "gemini", "--save-key"]).output
    assert (problems(), install("gemini", save_key=True)) == ({}, [])
    assert load_settings(environment={}) == load_settings()
    assert (saved.stat().st_mode & 0o777, saved.read_text().startswith("# mine\nRTO_RETRIES=1\n")) == (0o600, True)
    assert "not-in-use" not in saved.read_text()


def test_a_key_in_the_projects_dotenv_is_not_the_servers_and_is_not_saved():
    Path(".env").write_text("ANTHROPIC_API_KEY=plainword")
    install("codex")
    assert (said_of("codex").ok, "does not read this folder's .env" in said_of("codex").detail) == (True, True)
    assert CliRunner().invoke(main, ["install", "gemini", "--save-key"]).exit_code == 2
    assert not find_client("gemini").folder.exists()


def test_codex_is_said_to_skip_each_hook_until_it_is_trusted(home):
    assert "/hooks" in CliRunner().invoke(main, ["install", "codex"]).output
    events = ("user_prompt_submit", "pre_tool_use", "post_tool_use", "subagent_stop")
    with (home / ".codex/config.toml").open("a") as file:
        file.writelines(f"[hooks.state.'{home}/.codex/hooks.json:{each}:0:0']\ntrusted_hash = 'a'\n" for each in events)
    assert said_of("codex").detail.endswith("trust and enable rto's: Stop")


def test_gemini_cli_is_said_to_need_a_trusted_folder(home):
    assert "not trusted yet" in CliRunner().invoke(main, ["install", "gemini"]).output
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(Path.cwd().parent): "TRUST_FOLDER"}))
    assert "trust" not in said_of("gemini").detail.partition("the server starts")[2]


def test_a_faulty_check_is_a_problem():
    Path(".rto.toml").write_text("[[checks]]\nnever = 'a'")
    assert "check 1" in problems()["guard"]
