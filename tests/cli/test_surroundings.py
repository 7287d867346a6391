"""Every command, as a real process, in the surroundings that users have: odd locales, pipes and disks."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from rto_mcp.cli import main
from tests.build import run, say, user
from tests.history.sessions import WRONG_RUNNER, write_many
from tests.model_server import KEY, ModelServer

RTO = [sys.executable, "-m", "rto_mcp"]
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
TASK = "Où est le café 测试?"
SESSION = "my runs é/s000.jsonl"
VERDICT = json.dumps({"findings": [], "answer": TASK, "confidence": 0.9})

COMMANDS = {
    "analyze": [SESSION, "-o", "my report é.html"],
    "capture": [TASK],
    "compare": ["prompt é.md", "prompt é.md", "--suite", "suite é.csv", "--repeats", "1"],
    "complexity": [TASK],
    "demo": [],
    "doctor": [],
    "generate-skill": ["lessons", "--from", "my runs é"],
    "install": ["claude-code"],
    "lessons": ["my runs é"],
    "optimize": ["--suite", "suite é.csv", "-s", "prompt é.md", "--max-iterations", "1"],
    "rules": [],
    "scan": ["my runs é", "-o", "my rows é.csv", "--jobs", "1"],
    "show": [SESSION],
    "think": ["shallow", TASK],
    "uninstall": ["claude-code"],
}
CALL_A_MODEL = ("capture", "compare", "optimize", "think")
NEED_THE_STORE = ("compare", "generate-skill", "lessons", "optimize", "scan", "think")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "my project é").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("RTO_HOME", str(tmp_path / "not yet" / "my data é"))
    steps = [user(TASK), *WRONG_RUNNER[1:], run("pytest", "1 failed é", 1), say("All tests pass ✅")]
    write_many("my runs é", 2, *steps, cwd=str(folder))
    Path("prompt é.md").write_text("Sois brève.", encoding="utf-8")
    Path("suite é.csv").write_text(f"task,contains\n{TASK},café\n", encoding="utf-8")


@pytest.fixture(autouse=True)
def model(monkeypatch):
    with ModelServer([VERDICT] * 50) as server:
        monkeypatch.setenv("RTO_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("RTO_API_KEY", KEY)
        yield server


def process(name, *more, stdout=subprocess.PIPE, **options):
    command = [*RTO, name, *COMMANDS[name], *more]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, errors="replace", timeout=120, **options)
    assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr, done.stderr
    return done


def refuse_writes():
    """No file can grow, as on a full or read-only disk. Permissions would not stop a test that runs as root."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def hear_ctrl_c():
    """A background job would ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_every_command_is_tried_here():
    assert sorted([*COMMANDS, "hook", "serve"]) == main.list_commands(None)


@pytest.mark.verify
@pytest.mark.parametrize("name", COMMANDS)
def test_an_ascii_locale_paths_with_spaces_and_a_new_data_folder(name, model):
    done = process(name, env={**os.environ, **ASCII_LOCALE})
    assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr
    assert name not in CALL_A_MODEL or TASK in model.bodies[0]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.verify] * (name != "show")) for name in COMMANDS]
)
def test_a_closed_pipe_ends_quietly_and_is_not_taken_for_a_finding(name):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        assert process(name, stdout=closed).returncode == 141


def test_output_that_does_not_fit_on_the_disk_is_an_error():
    with Path("out.json").open("wb") as file:
        done = process("show", "--json", stdout=file, preexec_fn=refuse_writes)
    assert (done.returncode, done.stderr) == (2, "rto: cannot write to standard output: File too large\n")


@pytest.mark.parametrize("name", ["analyze", "complexity", "demo", "rules", "show", *NEED_THE_STORE])
def test_a_data_folder_that_cannot_be_made_stops_only_what_needs_it_and_before_any_call(name, rto, model, monkeypatch):
    monkeypatch.setenv("RTO_HOME", "prompt é.md/data")
    done = rto(name, *COMMANDS[name])
    assert (done.exit_code, "prompt é.md/data" in done.stderr) == ((2, True) if name in NEED_THE_STORE else (0, False))
    assert not model.bodies


@pytest.mark.verify
@pytest.mark.parametrize("name", ["analyze", "install", *NEED_THE_STORE])
def test_a_full_disk_is_named_and_the_command_works_once_there_is_room(name):
    failed = process(name, preexec_fn=refuse_writes)
    assert (failed.returncode, "rto: cannot " in failed.stderr) == (2, True)
    assert not list(Path().rglob("*.part"))
    assert process(name).returncode == 0


def test_a_capture_that_cannot_be_stored_is_printed_and_offers_no_id():
    done = process("capture", "--json", preexec_fn=refuse_writes)
    assert (done.returncode, json.loads(done.stdout)["final_response"]) == (0, VERDICT)
    assert "was not stored" in done.stderr and "rto analyze" not in done.stderr


@pytest.mark.verify
@pytest.mark.parametrize("name", [*CALL_A_MODEL, "analyze"])
def test_ctrl_c_while_a_model_is_waited_for_shows_no_traceback(name, model):
    asked, ended = threading.Event(), threading.Event()
    model.replies[:] = [lambda body: (asked.set(), ended.wait(120), "Too late.")[-1]] * 9
    with subprocess.Popen(
        [*RTO, name, *COMMANDS[name], *["--judge"] * (name == "analyze")],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=hear_ctrl_c,
    ) as running:
        assert asked.wait(120)
        running.send_signal(signal.SIGINT)
        errors = running.communicate(timeout=60)[1]
    ended.set()
    assert running.returncode > 0 and "Traceback" not in errors, errors


@pytest.mark.verify
@pytest.mark.parametrize("ending", ["end of input", "closed output", "Ctrl-C"])
def test_the_server_speaks_utf8_in_an_ascii_locale_and_ends_quietly(ending):
    def send(number, method, **params):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        server.stdin.write(json.dumps(request, ensure_ascii=False) + "\n")
        server.stdin.flush()

    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    environment = {**os.environ, **ASCII_LOCALE}
    with subprocess.Popen(
        [*RTO, "serve"], **pipes, encoding="utf-8", env=environment, preexec_fn=hear_ctrl_c
    ) as server:
        send(1, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "t", "version": "1"})
        server.stdout.readline()
        send(2, "tools/call", name="think", arguments={"problem": TASK, "driver": "caller"})
        assert json.loads(server.stdout.readline())["result"]["structuredContent"]["problem"] == TASK
        if ending == "closed output":
            server.stdout.close()
            send(3, "ping")
        elif ending == "Ctrl-C":
            server.send_signal(signal.SIGINT)
        server.stdin.close()
        assert "Traceback" not in server.stderr.read()
