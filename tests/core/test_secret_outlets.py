"""A secret of any shape, anywhere in a run, reaches none of the places where rto shows or keeps text."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from rto_mcp.cli import main
from rto_mcp.core import store
from tests.build import run, say, think, user
from tests.history.sessions import write_many

VALUE = "Zq08otter"
SHAPES = [
    f"DB_PASSWORD='p$x {VALUE}&{VALUE}'",
    f"postgres://app:Summer@{VALUE}@db/app",
    f"deploy --password {VALUE}",
    f"mysql -u app -p{VALUE}",
    f"curl -H 'Cookie: SID={VALUE}Xw9Rb4Kd8Wn3' localhost",
    f"\x1b[01;31m\x1b[KAPI_KEY\x1b[m\x1b[K={VALUE}",
    f"- name: DB_PASSWORD\n  value: {VALUE}",
]
COMMANDS = [
    "show runs/s000.jsonl --full",
    "show runs/s000.jsonl --outline",
    "show runs/s000.jsonl --json",
    "analyze runs/s000.jsonl --all",
    "analyze runs/s000.jsonl --json",
    "analyze runs/s000.jsonl -o report.html",
    "analyze runs/s000.jsonl -o report.md",
    "scan runs --summary",
    "generate-skill lessons --from runs",
]


@pytest.mark.parametrize("shape", SHAPES)
def test_it_is_in_no_output_report_index_or_skill(shape):
    failing = [run(f"{shape} && pytest", f"error: {shape}\n1 failed in 1s", 1) for _ in range(4)]
    steps = [user(f"Fix it with {shape}"), think(shape), *failing, say(f"All tests pass with {shape}")]
    write_many("runs", 2, *steps, user(f"No, always use {shape}"), run(shape, f"{shape}: command not found", 127))
    seen = {}
    for command in COMMANDS:
        done = CliRunner().invoke(main, command.split())
        assert done.exit_code == 0, done.output
        seen[command] = done.output
    written = [*Path().glob("report.*"), *Path("generated_skills").rglob("*.*"), *store.data_folder().rglob("*.*")]
    seen |= {path.name: path.read_bytes().decode(errors="replace") for path in written}
    assert {"report.html", "SKILL.md", "index.sqlite"} <= seen.keys()
    assert {name: found[0] for name, text in seen.items() if (found := re.search("(?i).{0,80}zq08.{0,20}", text))} == {}


@pytest.mark.parametrize("command", ["show runs/s000.jsonl", "analyze runs/s000.jsonl -o report.html"])
def test_the_end_of_a_long_table_is_masked_though_its_middle_is_left_out(command):
    rows = "".join(f"user{number},{VALUE}{number}\n" for number in range(5000))
    write_many("runs", 1, user("List them."), run("cat users.csv", f"name,password\n{rows}"), say("There."))
    shown = CliRunner().invoke(main, command.split()).output + "".join(map(Path.read_text, Path().glob("*.html")))
    assert ("user4999,[secret]" in shown, "left out" in shown, VALUE in shown) == (True, True, False)
