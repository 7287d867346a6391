"""Input over a stated limit is refused by a process that has little memory and little CPU time to do it in."""

import gzip
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rto_mcp.readers import limits
from tests.readers.sessions import jsonl, prompt

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

MEMORY = 700 * limits.MB
CPU_SECONDS = 20
START = jsonl(prompt("Go"))
SPACES = b" " * (limits.MB - 1) + b"\n"


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def refusal(*arguments):
    """Standard input never ends."""
    with subprocess.Popen(["yes", START.strip()], stdout=subprocess.PIPE) as endless:
        command = [sys.executable, "-m", "rto_mcp", *arguments]
        done = subprocess.run(command, stdin=endless.stdout, capture_output=True, text=True, preexec_fn=capped)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stdout + done.stderr


def sparse(name, size, start=START * 10):
    with Path(name).open("wb") as file:
        file.write(start)
        file.truncate(size)


def long_document(name):
    with Path(name).open("wb") as file:
        file.write(b'{\n"messages": [\n')
        file.writelines([SPACES] * 300)


def zip_bomb(name):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("samples/1.json", "w") as member:
        member.writelines([SPACES] * 300)


TRACES = {
    "2,048 MB": lambda name: sparse(name, limits.MAX_FILE + 1),
    "line is over the limit of 64 MB": lambda name: sparse(name, limits.MAX_FILE - 1),
    "blank": lambda name: Path(name).write_bytes(START + b"\n" * 20 * limits.MB),
    "256 MB": long_document,
    "200 levels": lambda name: Path(name).write_bytes(b"[" * 20 * limits.MB),
    "unpacks to more": lambda name: Path(name).write_bytes(gzip.compress(SPACES) * 5000),
    "unpack it first": zip_bomb,
}


@pytest.mark.verify
@pytest.mark.parametrize("cause", TRACES)
def test_a_trace(cause):
    TRACES[cause]("run.jsonl")
    for command in (["analyze"], ["show"], ["scan", "--jobs", "1"]):
        assert cause in refusal(*command, "run.jsonl")
    Path("run.jsonl").unlink()


@pytest.mark.parametrize(
    "command",
    [
        ["analyze"],
        ["complexity"],
        *(pytest.param(each, marks=pytest.mark.verify) for each in (["show"], ["capture"], ["think", "deep"])),
    ],
    ids=" ".join,
)
def test_standard_input_that_never_ends(command):
    assert "over the limit" in refusal(*command, "-")


@pytest.mark.verify
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("prompt.md", ["compare", "prompt.md", "prompt.md", "--task", "Go", "--agent", "cat"]),
        ("suite.csv", ["optimize", "--suite", "suite.csv", "--agent", "cat"]),
        ("tools.json", ["capture", "Go", "--tools", "tools.json"]),
        ("rules.md", ["analyze", "run.jsonl", "--instructions", "rules.md"]),
        (".rto.toml", ["analyze", "run.jsonl"]),
        (".env", ["capture", "Go"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_text_file(name, command):
    Path("run.jsonl").write_bytes(START)
    sparse(name, limits.MAX_FILE)
    assert f"{name} is over the limit of 64 MB" in refusal(*command)


@pytest.mark.verify
@pytest.mark.parametrize(("head", "row"), [("task\n", "Go\n"), ("", '{"task": "Go"}\n')], ids=["csv", "json"])
def test_a_suite_of_too_many_tasks(head, row):
    Path("suite").write_text(head + row * (60 * limits.MB // len(row)), encoding="utf-8")
    assert "10,000 tasks" in refusal("optimize", "--suite", "suite", "--agent", "cat")
