import csv
import json
from pathlib import Path

import pytest

from tests import runs
from tests.build import run, user
from tests.history.sessions import WRONG_RUNNER, write_many


@pytest.fixture(autouse=True)
def sessions(home):
    write_many("runs", 2, *WRONG_RUNNER)
    runs.faulty("runs/faulty.json")
    Path("runs/stray.json").write_text("{}")


def test_it_prints_lessons_findings_and_bad_files(rto):
    result = rto("scan", "runs")
    assert (result.exit_code, result.stderr) == (0, "Read 4 of 4 files\n")
    for words in ("1 lesson from 3 sessions", "Run `pnpm test`, not `npm test`", "claim-contradicted", "stray.json"):
        assert words in result.stdout
    evidence = next(line for line in result.stdout.splitlines() if "rto show" in line)
    assert "npm: command not found" in rto(*evidence.split()[1:]).stdout


def test_json_is_a_line_for_each_trace_with_all_that_analyze_gives(rto):
    lines = [json.loads(line) for line in rto("scan", "runs", "--json").stdout.splitlines()]
    alone = json.loads(rto("analyze", Path("runs/faulty.json").resolve(), "--json").stdout)
    assert len(lines) == 4
    assert lines[0] | alone == lines[0]
    assert set(lines[-1]) == {"source", "error"}


def test_each_export(rto):
    result = rto("scan", "runs", "--summary", "-o", "out/a.json", "-o", "out/a.csv", "-o", "out/a.html")
    assert json.loads(Path("out/a.json").read_text())["lessons"] == json.loads(result.stdout)["lessons"] != []
    table = list(csv.DictReader(Path("out/a.csv").read_text().splitlines()))
    assert [(row["rules"], row["tool_calls"]) for row in table[:2]] == [("claim-contradicted", "1"), ("", "2")]
    assert "stray.json" in table[-1]["error"]
    assert "<code>pnpm test</code>" in Path("out/a.html").read_text()
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.csv", "a.html", "a.json"]


def test_a_cell_is_never_a_formula_and_output_cannot_drive_the_terminal(rto):
    write_many("odd", 2, user("Go."), run("a\x1b[2Jb --x", "unknown flag: --x", 2), model="=1+1")
    result = rto("scan", "odd", "-o", "a.csv")
    assert "rejects the option" in result.stdout and "\x1b" not in result.stdout
    assert next(csv.DictReader(Path("a.csv").read_text().splitlines()))["model"] == "'=1+1"


def test_two_folders_are_compared(rto):
    write_many("old", 9, *WRONG_RUNNER)
    write_many("new", 12, user("Go."), run("pnpm test", "3 passed"))
    output = " ".join(rto("scan", "--before", "old", "--after", "new").stdout.split())
    assert "Less often: 9 of 9 runs before, 0 of 12 runs after (-100 points" in output


def test_dates_filter_and_split(rto):
    output = rto("scan", "runs", "--since", "2026-03-02", "--split", "2026-03-03").stdout
    assert "Compared: 2 sessions before, 0 after." in output and "Cannot tell yet" in output


@pytest.mark.parametrize(
    "arguments",
    [
        "runs/stray.json runs/faulty.json",
        "missing",
        "runs --all",
        "--before runs",
        "runs --since 02/03/2026",
        "runs -o report.pdf",
        "runs -o runs/faulty.json",
    ],
)
def test_bad_input_exits_with_2_and_harms_nothing(rto, arguments):
    assert rto("scan", *arguments.split()).exit_code == 2
    assert json.loads(Path("runs/faulty.json").read_text()) == runs.messages()
