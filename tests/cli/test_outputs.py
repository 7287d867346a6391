"""No output takes the place of an input."""

from pathlib import Path

import pytest

from tests import runs
from tests.history.sessions import WRONG_RUNNER, write_many
from tests.optimizing import GOOD, WEAK, served, suite_file
from tests.review.test_keeping import TALK, chat


@pytest.fixture(autouse=True)
def inputs():
    write_many("runs", 2, *WRONG_RUNNER)
    runs.write("runs/chat.json", chat(TALK))
    suite_file()
    for name, text in {"rules.md": WEAK, "tools.json": "{}", "broken.json": "{", "my.env": "A=1"}.items():
        Path(name).write_text(text)
    Path("link").symlink_to("suite.jsonl")


@pytest.mark.parametrize(
    "command",
    [
        "optimize --suite suite.jsonl -o suite.jsonl",
        "optimize --suite link -o runs/../suite.jsonl",
        "optimize --suite suite.jsonl --env-file my.env -o my.env",
        "optimize --suite suite.jsonl --artifacts-dir res -o res",
        "optimize --suite suite.jsonl --artifacts-dir res/inner -o res",
        "optimize --suite suite.jsonl --artifacts-dir res -o res/summary.json",
        "optimize --suite suite.jsonl --generate-skill -o generated_skills",
        "optimize --replay --from runs -o runs/s000.jsonl",
        "capture Hello --tools tools.json -o tools.json",
        "analyze runs --judge -o runs/s001.jsonl",
        "analyze runs/chat.json#1 -o runs/chat.json",
        "analyze runs broken.json -o broken.json",
        "analyze runs --instructions rules.md -o rules.md",
        "scan runs --judge -o runs/chat.json",
    ],
)
def test_it_is_refused_before_any_call(rto, monkeypatch, command):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    with served(monkeypatch) as server:
        done = rto(*command.split())
    assert (done.exit_code, "choose another name" in done.stderr, server.bodies, files()) == (2, True, [], before)


@pytest.mark.parametrize(
    ("command", "suffixes"),
    [
        ("analyze runs/s000.jsonl", "html json md xml sarif"),
        ("analyze runs/s000.jsonl runs/chat.json", "jsonl"),
        ("scan runs", "html json csv"),
        ("optimize --suite suite.jsonl", "html json txt"),
        ("capture Hello", "json"),
    ],
)
def test_an_earlier_output_is_replaced(rto, monkeypatch, command, suffixes):
    with served(monkeypatch):
        for suffix in suffixes.split() * 2:
            assert rto(*command.split(), "-o", f"out.{suffix}").exit_code == 0


def test_the_recommended_prompt_may_replace_the_original(rto, monkeypatch):
    with served(monkeypatch):
        rto("optimize", "--suite", "suite.jsonl", "-s", "rules.md", "-o", "rules.md")
    assert Path("rules.md").read_text() == GOOD
