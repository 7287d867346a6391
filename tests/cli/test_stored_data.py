"""What is in the data folder outlasts a newer version's format and a killed process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rto_mcp.api.install import RECEIPT, find_client
from rto_mcp.api.optimize.requests import OptimizeRequest
from rto_mcp.api.sources import load_trace
from rto_mcp.api.stored import trace_files
from rto_mcp.api.think.searches import continue_search
from rto_mcp.core import store
from rto_mcp.core.errors import RtoError
from rto_mcp.history.book import changing_book, load_book
from rto_mcp.llm.budget import Budget
from rto_mcp.optimize.artifacts import load_artifacts
from rto_mcp.optimize.journal import Journal, run_folder
from rto_mcp.reasoning.state import Scope
from tests.model_server import KEY, ModelServer, Say

STORED = Path(__file__).parents[1] / "fixtures/stored/v1"
[ENTRY] = (STORED / "optimization/journal").iterdir()


def change_mode():
    with Scope("mine").changing() as state:
        state.mode = None


USES = {
    "trace.json": ("traces/trace-1.json", lambda: load_trace("trace-1")),
    "search.json": ("searches/search-1.json", lambda: continue_search("search-1", stop=True)),
    "thinking.json": ("thinking/mine.json", change_mode),
    "optimization/request.json": ("optimizations/run-1/request.json", lambda: OptimizeRequest.load("run-1")),
    "optimization/summary.json": ("optimizations/run-1/summary.json", lambda: load_artifacts(run_folder("run-1"))),
    ENTRY: (f"optimizations/run-1/journal/{ENTRY.name}", lambda: Journal(Budget(), run_folder("run-1"))),
}


def assert_newer_is_refused(fixture, path, use):
    newer = json.dumps(json.loads(fixture.read_bytes()) | {"format_version": store.FORMAT_VERSION + 1})
    store.write_atomic(path, newer)
    with pytest.raises(RtoError, match="newer rto"):
        use()
    assert path.read_text(encoding="utf-8") == newer


@pytest.mark.parametrize("fixture", USES, ids=lambda fixture: Path(fixture).stem)
def test_each_stored_file_opens_and_a_newer_one_is_refused_undamaged(fixture):
    place, use = USES[fixture]
    store.write_atomic(path := store.data_folder() / place, (STORED / fixture).read_text(encoding="utf-8"))
    use()
    assert_newer_is_refused(STORED / fixture, path, use)


def test_stored_decisions_on_lessons_open_and_newer_ones_are_refused(rto):
    with changing_book(Path()):
        pass
    [path] = store.data_folder().glob("lessons/*.json")
    store.write_atomic(path, (STORED / "lessons.json").read_text(encoding="utf-8"))
    assert "review-6c1f02d9, accepted into .rto.toml" in rto("lessons").stdout
    assert_newer_is_refused(STORED / "lessons.json", path, lambda: load_book(Path()))


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_newer_installation_is_left_alone(rto, command):
    receipt = find_client("codex").skill_folder / RECEIPT
    store.write_atomic(receipt, newer := '{"rto": "installation", "format_version": 99}')
    done = rto(command, "codex")
    assert (done.exit_code, "newer rto" in done.stderr) == (2, True)
    assert [path.read_text(encoding="utf-8") for path in receipt.parent.iterdir()] == [newer]


def test_a_killed_capture_keeps_its_finished_turns():
    def kill(body):
        process.kill()
        return "Too late."

    with ModelServer([Say(thinking="Look it up.", calls=[("weather", {})]), kill]) as server:
        flags = ["--base-url", f"{server.url}/v1", "--api-key", KEY]
        process = subprocess.Popen([sys.executable, "-m", "rto_mcp", "capture", "Weather?", *flags])
        process.wait(120)
    [kept] = trace_files()
    assert [step.kind for step in load_trace(kept.stem).steps][:3] == ["user", "thinking", "tool"]
