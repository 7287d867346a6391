"""A program written against the first release still works, and all that the release stored still opens.

`record.py` made the files in `v0.1.0/` by running that release. They are never edited.
"""

import hashlib
import importlib
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest

from rto_mcp.optimize.artifacts import load_artifacts
from tests import build
from tests.compat import program
from tests.compat.program import fields, rto
from tests.compat.surface import accepts, members, positional, surface

HERE = Path(__file__).parent
pytestmark = pytest.mark.anyio


def recorded(name):
    text = (HERE / "v0.1.0" / name).read_text(encoding="utf-8")
    return json.loads(text.replace("<home>", Path.home().as_posix()))


def lost(old, new, path=""):
    """The places in `old` whose value `new` does not have."""
    if isinstance(old, dict) and isinstance(new, dict):
        kept = {key: item for key, item in old.items() if key != "format_version"}
        return [place for key, item in kept.items() for place in lost(item, new.get(key, ...), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for index, item in enumerate(old) for place in lost(item, new[index], f"{path}[{index}]")]
    return [] if old == new else [path]


def test_each_name_signature_flag_tool_and_rule_is_still_there():
    now, released = surface(), recorded("surface.json")
    assert [name for name in released if name not in now] == []
    assert {name: (old, now[name]) for name, old in released.items() if not accepts(now[name], old)} == {}


def still_works(module, name, arguments):
    owner, _, member = name.partition(".")
    try:
        value = getattr(importlib.import_module(module), owner)
    except (ImportError, AttributeError):
        return False
    if member and member not in members(value):
        return "__getattr__" in vars(value.__base__)
    now = positional(getattr(value, member, None) if member else value)
    return not (arguments and now) or (now[0] <= arguments[0] and arguments[1] <= now[1])


def test_each_helper_is_still_there_but_for_the_machinery_that_was_replaced():
    listed = (HERE / "replaced.txt").read_text(encoding="utf-8").splitlines()
    replaced = [line for line in listed if line and not line.startswith("#")]
    if not find_spec("gepa"):  # it has no release for Python 3.15, so the release could not import this there either
        replaced.append("optimize.evolution:evolve")
    broken = {
        f"{module.removeprefix('rto_mcp.')}:{name}"
        for module, names in recorded("helpers.json").items()
        for name, arguments in names.items()
        if not still_works(module, name, arguments) and still_works(module, name.partition(".")[0], []) >= ("." in name)
    }
    assert sorted(broken) == sorted(replaced)


def test_released_helpers_give_what_they_gave():
    from rto_mcp.analysis.facts.claims.calls import error_of
    from rto_mcp.analysis.facts.pattern import Lazy
    from rto_mcp.analysis.facts.sentences import sentences_with

    from rto_mcp.analysis.facts import action_of
    from rto_mcp.analysis.facts.checks import checks_of
    from rto_mcp.llm.budget import Budget
    from rto_mcp.reasoning import Caps

    action = action_of(build.run("pytest", "1 failed in 1s", 1))
    assert ([check.outcome for check in checks_of(action)], error_of(action)) == (["failed"], "1 failed in 1s")
    assert list(sentences_with("Fix it. Never push.", ["never"])) == ["Never push."]
    assert Lazy("push(ed)?", "push").search("It is Pushed.")[0] == "Pushed"
    assert (Caps(calls=3).calls, Caps(seconds=2).seconds, Budget(5).max_calls, Budget(5).calls) == (3, 2, 5, 0)


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        ("a b= * c=", True),
        ("a= b= d= c=", True),
        ("a b * c=", False),
        ("a d= b= * c=", False),
        ("a * b= c=", False),
        ("a b=", False),
        ("a b= * c= d", False),
    ],
)
def test_a_signature_may_only_grow(now, fits):
    assert accepts(now.split(), ["a", "b=", "*", "c="]) is fits


async def test_each_command_and_tool_still_answers_with_its_fields():
    answers = await program.use_everything()
    missing = {name: sorted(fields(old) - fields(answers[name])) for name, old in recorded("answers.json").items()}
    assert {name: gone for name, gone in missing.items() if gone} == {}
    assert (answers["optimize"]["final_prompt"], answers["compare"]["verdict"]) == (program.GOOD, "improved")
    assert answers["analyze"]["patterns"][0]["rule"] == "claim-contradicted"
    assert answers["tool hook"]["decision"] == "block"


def test_another_packages_rule_and_reader_still_work():
    log = {"goal": "Deploy.", "commands": [{"line": "ssh web1 ls", "output": "app", "status": 0}], "report": "Seen."}
    Path("log.json").write_text(json.dumps(log))
    command = [sys.executable, "-m", "rto_mcp", "analyze", "log.json", "--json"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(HERE / "plugins")}, stdout=subprocess.PIPE)
    result = json.loads(done.stdout)
    found = [(each["description"], each["evidence"]) for each in result["patterns"] if each["rule"] == "ssh-used"]
    assert (result["format"], found) == ("build-log", [("The agent used ssh. Missing: []", ["ssh web1 ls"])])


def test_the_released_rule_names_can_still_be_muted():
    program.write_inputs()
    names = [name.removeprefix("rule ") for name in recorded("surface.json") if name.startswith("rule ")]
    Path(".rto.toml").write_text(f"muted = {json.dumps([*names, 'tool_misuse'])}\n[guard]\nmode = 'off'")
    result = rto("analyze", "runs/1.jsonl", "--json")
    assert ({each["rule"] for each in result["patterns"]} & set(names), result["warnings"]) == (set(), [])


@pytest.fixture
def stored(home, monkeypatch):
    """The home folder as the release left it. Gives its JSON files whose paths match a pattern."""
    for name, text in recorded("stored.json").items():
        (path := home / name).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".sqlite":
            with closing(sqlite3.connect(path)) as db:
                db.executescript(text)
        else:
            path.write_text(text, encoding="utf-8", newline="")
    [mode] = home.glob("data/thinking/project-*.json")
    mode.rename(mode.with_stem(f"project-{hashlib.sha256(bytes((home / 'project').resolve())).hexdigest()[:32]}"))
    monkeypatch.setenv("RTO_HOME", str(home / "data"))
    monkeypatch.chdir(home / "project")

    def matching(pattern):
        paths = sorted(home.glob(pattern))
        assert paths
        return {path: json.loads(path.read_bytes()) for path in paths}

    return matching


def test_stored_traces_open_whole(stored):
    for path, old in stored("data/traces/*.json").items():
        assert lost(old, rto("show", path.stem, "--json")) in ([], [".source"])
    for path, old in (stored("project/captured.json") | stored("**/iteration_*/trace.json")).items():
        assert lost(old, rto("show", str(path), "--json")) in ([], [".source"])


def test_optimisations_open_whole_and_make_a_skill(stored):
    for path, old in stored("**/summary.json").items():
        assert lost(old, load_artifacts(path.parent).model_dump(mode="json")) == [".rto"]
    assert rto("generate-skill", "careful", "--force", "--json")["proven"]


def test_an_unfinished_run_goes_on_without_paying_twice(stored):
    [unfinished] = [run for run in Path("../data/optimizations").iterdir() if not (run / "finished").exists()]
    os.utime(unfinished, (2**31, 2**31))  # it was the newest
    assert rto(*program.COMPARE)["verdict"] == "improved"
    assert Path("calls.log").stat().st_size == 2 * 12 - 10


async def test_ids_that_the_release_gave_still_answer(stored):
    old = recorded("answers.json")
    async with program.tools() as call:
        run = await call("optimize_prompt", run_id=old["tool optimize_prompt"]["run_id"])
        answer = [{"parent": 1, "step": "Take 7.", "answer": "7", "rating": 0.9}]
        search = await call("think", search_id=old["tool think"]["search_id"], candidates=answer, stop=True)
        analysis = await call("analyze_trace", source=old["tool capture_trace"]["trace_id"])
    assert (run["verdict"], run["final_prompt"], search["answer"]) == ("improved", program.GOOD, "7")
    assert analysis["patterns"][0]["rule"] == "claim-contradicted"


def test_the_mode_the_hooks_log_and_the_index_are_kept(stored):
    status = rto("think", "status", "--json")
    assert (status["mode"], status["auto_detect"]) == ("deep", False)
    assert "claim-contradicted" in program.CliRunner().invoke(program.main, ["doctor", "--json"]).stdout
    [old] = stored("project/scan.json").values()
    new = rto("scan", "runs", "--summary", "-j", "1", "-o", "scan.json")
    assert (new["sessions"], len(new["lessons"]) > 0) == (old["sessions"], True)


@pytest.mark.parametrize(("client", "folder"), [("claude-code", ".claude"), ("codex", ".codex"), ("gemini", ".gemini")])
@pytest.mark.parametrize("commands", [["uninstall"], ["install", "uninstall"]])
def test_an_installation_is_upgraded_or_removed_without_a_trace(stored, home, client, folder, commands):
    for command in commands:
        rto(command, client)
    assert [path for path in (home / folder).rglob("*") if path.is_file()] == []
