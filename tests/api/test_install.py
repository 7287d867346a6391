import json
import re
import shutil
import sys
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from rto_mcp.api.install import RECEIPT, hook_lists, install, read_receipt, uninstall
from rto_mcp.api.install.clients import find_client
from rto_mcp.api.install.environment import FOR_CODEX
from rto_mcp.api.install.server_lists import JsonList
from rto_mcp.cli import main
from rto_mcp.core.errors import InputError
from tests.conftest import ROOT

CLIENTS = ["claude-code", "codex", "gemini"]
ENTRY = {"command": sys.executable, "args": ["-P", "-m", "rto_mcp", "serve"]}

SAVED = [
    ("codex", ""),
    ("codex", 'model = "o9"  # my choice'),
    ("codex", '# mine\n[mcp_servers.docs]\ncommand = "docs"\n\n# trust\n[projects."/a b"]\ntrust_level = "trusted"\n'),
    ("codex", '\ufeffmodel = "é"\r\n[mcp_servers]\r\n'),
    ("codex", 'mcp_servers = { docs = { command = "docs" } }\n'),
    ("codex", 'mcp_servers.docs.command = "docs"\n'),
    ("gemini", ""),
    ("gemini", "{}"),
    ("gemini", '{"mcpServers":{},"size":1.50}'),
    ("gemini", '{\n\t"mcpServers": {\n\t\t"docs": {"httpUrl": "http://127.0.0.1:1/mcp"}\n\t}\n}\n'),
    ("gemini", '// {mine}\n{\n  /* "mcpServers": {} */\n  "theme": "a // b" // dark\n}\n'),
    ("gemini", '\ufeff{\r\n    "ui": {"mcpServers": {"rto": "é"}}\r\n}\r\n'),
]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def settings_with(client, text):
    path = find_client(client).settings[0]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def servers_of(client):
    path, servers = find_client(client).settings
    return servers.parse(path.read_text(encoding="utf-8-sig"))[servers.key]


@pytest.mark.parametrize("client", CLIENTS)
def test_installing_twice_changes_nothing_and_uninstalling_leaves_nothing(client, home):
    assert install(client)
    installed = snapshot(home)
    assert install(client) == []
    assert snapshot(home) == installed
    assert uninstall(client)
    assert snapshot(home) == {}
    assert uninstall(client) == []


@pytest.mark.parametrize("client", CLIENTS)
def test_a_dry_run_names_the_changes_and_makes_none(client, home):
    result = CliRunner().invoke(main, ["install", client, "--dry-run"])
    assert f"would create {find_client(client).skill_folder / 'SKILL.md'}" in result.output
    assert snapshot(home) == {}
    install(client)
    installed = snapshot(home)
    assert "would remove" in CliRunner().invoke(main, ["uninstall", client, "--dry-run"]).output
    assert snapshot(home) == installed


def test_claude_code_gets_a_plugin_that_runs_this_installation(home):
    install("claude-code")
    folder = home / ".claude/skills/reasoning-trace-optimizer"
    manifest = json.loads((folder / ".claude-plugin/plugin.json").read_bytes())
    assert manifest["mcpServers"]["rto"] == {"command": sys.executable, "args": [*ENTRY["args"], "--hooks"]}
    assert (folder / manifest["hooks"]).is_file()
    assert (folder / "skills/think/SKILL.md").is_file()


@pytest.mark.parametrize(("client", "text"), SAVED)
def test_the_users_settings_are_kept_and_restored_byte_for_byte(client, text):
    path = settings_with(client, text)
    install(client)
    flag, more = ("--hooks", {"env_vars": list(FOR_CODEX)}) if client == "codex" else ("--relay", {})
    assert servers_of(client)["rto"] == {**ENTRY, "args": [*ENTRY["args"], flag], **more}
    characters = iter(path.read_bytes().decode())
    assert all(character in characters for character in text)
    uninstall(client)
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("codex", "model = "),
        ("codex", "mcp_servers = 3"),
        ("codex", "a = 1".encode("utf-16")),
        ("codex", '[mcp_servers.rto]\ncommand = "real-time-orders"'),
        ("gemini", '{"theme": "dark",}'),
        ("gemini", "[]"),
        ("gemini", '{"hooks": []}'),
        ("gemini", '{"hooks": {"BeforeTool": 1}}'),
        ("gemini", '{"mcpServers": []}'),
        ("gemini", '{"mcpServers": {"rto": 1}}'),
        ("gemini", b'{"theme": "\xe9"}'),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_before_anything_is_written(client, text, home):
    path = settings_with(client, text)
    before = snapshot(home)
    result = CliRunner().invoke(main, ["install", client])
    assert result.exit_code == 2
    assert str(path) in result.stderr
    assert snapshot(home) == before


OWN_HOOKS = [
    "{}",
    '{"hooks": {}}',
    '{"hooks": {"Stop": [], "AfterAgent": [], "enabled": true}}',
    '{\r\n  "hooks": {\r\n    "PreToolUse": [{"hooks": [{"command": "a"}]}],\r\n    "BeforeTool": [{"hooks": []}]}}',
]


@pytest.mark.parametrize("client", ["codex", "gemini"])
@pytest.mark.parametrize("text", OWN_HOOKS)
def test_the_users_hooks_keep_their_places_and_are_restored(client, text):
    path, groups = find_client(client).hooks
    path.parent.mkdir()
    path.write_bytes(text.encode())
    theirs = {event: listed for event, listed in hook_lists.listed(text).items() if listed}
    install(client)
    assert install(client) == []
    now = hook_lists.listed(path.read_text())
    assert all(now[event] == theirs.get(event, []) + groups[event] for event in groups)
    uninstall(client)
    assert path.read_bytes() == text.encode()

    install(client)
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent=7))  # as a client rewrites it
    assert install(client) == []
    uninstall(client)
    assert {event: listed for event, listed in hook_lists.listed(path.read_text()).items() if listed} == theirs


def test_the_hooks_of_an_installation_that_has_moved_are_replaced(monkeypatch, home):
    install("gemini")
    monkeypatch.setattr(sys, "executable", "/new place/python")
    install("gemini")
    assert (home / ".gemini/settings.json").read_text().count("'/new place/python' -P -m rto_mcp.hook") == 4
    assert (home / ".gemini/settings.json").read_text().count("rto_mcp.hook") == 4
    uninstall("gemini")
    assert snapshot(home) == {}


def test_an_entry_of_the_users_own_keeps_its_flags_and_keys():
    settings_with("codex", '[mcp_servers.rto]\ncommand = "rto"\nargs = ["serve", "--tools", "t"]\nenv = { A = "b" }\n')
    install("codex")
    assert servers_of("codex")["rto"] == {
        **ENTRY,
        "args": [*ENTRY["args"], "--tools", "t", "--hooks"],
        "env": {"A": "b"},
        "env_vars": list(FOR_CODEX),
    }


def test_uninstalling_keeps_what_was_added_since():
    path = settings_with("codex", "")
    install("codex")
    path.write_text(path.read_text() + 'enabled = true\n[mcp_servers.rto.env]\nA = "b"\n\n# docs\n[mcp_servers.d]\n')
    uninstall("codex")
    assert tomllib.loads(path.read_text()) == {"mcp_servers": {"d": {}}}
    assert "# docs" in path.read_text()


@pytest.mark.parametrize("client", CLIENTS)
def test_installing_from_another_place_points_the_client_there(client, home, monkeypatch):
    install(client)
    monkeypatch.setattr(sys, "executable", "/new place/bin/python")
    install(client)
    written = b"".join(filter(None, snapshot(home).values()))
    assert b"/new place/bin/python" in written
    assert ENTRY["command"].encode() not in written
    uninstall(client)
    assert snapshot(home) == {}


def test_a_linked_settings_file_stays_a_link_with_its_permissions(home):
    (home / "dotfile").write_text("{}")
    (home / "dotfile").chmod(0o640)
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").symlink_to(home / "dotfile")
    install("gemini")
    assert "rto_mcp" in (home / "dotfile").read_text()
    assert (home / "dotfile").stat().st_mode & 0o777 == 0o640


def test_another_skill_of_the_same_name_is_left_alone(home):
    skill = find_client("claude-code").skill_folder / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("mine")
    with pytest.raises(InputError, match="not put there by rto"):
        install("claude-code")
    assert uninstall("claude-code") == []
    assert skill.read_text() == "mine"


@pytest.mark.parametrize("action", [install, uninstall])
def test_edited_and_added_files_survive(action):
    install("claude-code")
    folder = find_client("claude-code").skill_folder
    (folder / "SKILL.md").write_text("edited")
    (folder / "notes.txt").write_text("added")
    action("claude-code")
    assert ((folder / "SKILL.md.bak").read_text(), (folder / "notes.txt").read_text()) == ("edited", "added")


@pytest.mark.parametrize(
    ("client", "variable"),
    [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME"), ("gemini-cli", "GEMINI_CLI_HOME")],
)
def test_a_clients_own_variable_moves_its_folder(client, variable, tmp_path, home, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "else where"))
    install(client)
    assert list(tmp_path.rglob("SKILL.md"))
    assert snapshot(home) == {}


def test_another_client_is_given_the_command_to_register():
    with pytest.raises(InputError, match=re.escape(json.dumps(ENTRY))):
        install("cursor")


def test_a_receipt_of_format_1_opens():
    client = find_client("codex")
    client.skill_folder.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/stored/v1/installation.json", client.skill_folder / RECEIPT)
    assert read_receipt(client).added.startswith("[mcp_servers.rto]")


WORDS = st.text('ab{}[],:"/\\*\n é', max_size=6)
VALUES = st.recursive(st.none() | st.integers() | WORDS, lambda inner: st.dictionaries(WORDS, inner), max_leaves=4)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=3)


@given(OBJECTS, OBJECTS, st.sampled_from([None, 1, "\t"]), st.booleans())
def test_any_json_keeps_its_other_settings(others, servers, indent, sort_keys):
    editor = JsonList()
    added = json.loads(editor.add(json.dumps({**others, "mcpServers": servers}, indent=indent), ENTRY))
    assert added == {**others, "mcpServers": {**servers, "rto": ENTRY}}
    rewritten = json.dumps(added, indent=indent, sort_keys=sort_keys)
    assert json.loads(editor.remove(rewritten)) == {**others, "mcpServers": servers}
