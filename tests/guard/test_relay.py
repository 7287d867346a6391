"""A hook that is a command, with and without a server to pass it to."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from rto_mcp import hook
from rto_mcp.cli import main
from rto_mcp.guard.journal import recent_decisions
from rto_mcp.server.relay import relaying

PUSH = {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": {"command": "git push"}}
PAYLOAD = json.dumps(PUSH).encode()


@pytest.fixture(autouse=True)
def no_push():
    Path(".rto.toml").write_text('[[checks]]\nnever_run = "git push"')


def run_hook():
    """The decision, and whether the process had to load rto for it."""
    command = [sys.executable, "-X", "importtime", "-m", "rto_mcp.hook", "gemini"]
    run = subprocess.run(command, input=PAYLOAD, capture_output=True, check=True)
    return json.loads(run.stdout).get("decision"), b"pydantic" in run.stderr


def test_a_relay_spares_the_hook_the_work_and_leaves_nothing_behind():
    with relaying():
        assert run_hook() == ("deny", False)
        assert [path.stat().st_mode & 0o777 for path in hook.relays_folder().iterdir()] == [0o600]
    assert not list(hook.relays_folder().iterdir())
    assert run_hook() == ("deny", True)


def test_a_relay_with_another_mode_is_not_used(monkeypatch):
    with relaying():
        monkeypatch.setenv("RTO_GUARD", "off")
        assert run_hook() == (None, True)


def test_a_relay_answers_no_one_who_lacks_its_secret():
    with relaying():
        port = json.loads(next(hook.relays_folder().iterdir()).read_bytes())["port"]
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(b"guess\n")
            assert connection.recv(100) == b""


def test_whoever_holds_a_dead_relays_port_is_sent_no_payload(monkeypatch):
    monkeypatch.setattr(hook, "GREETING_SECONDS", 0.05)
    hook.relays_folder().mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = {"port": other.getsockname()[1], "ask": "a", "reply": "b"}
        (hook.relays_folder() / "1.json").write_text(json.dumps(address))
        assert json.loads(hook.answer("gemini", PAYLOAD))["decision"] == "deny"
        with other.accept()[0] as connection:
            assert connection.recv(1000) == b"a\n"


@pytest.mark.parametrize("payload", ["", "[]", "{", '{"hook_event_name": 3}'])
def test_bad_input_lets_the_agent_go_on_and_is_logged(payload):
    result = CliRunner().invoke(main, ["hook", "gemini"], input=payload)
    assert (result.exit_code, result.output) == (0, "{}")
    assert recent_decisions()[-1].action == "error"
