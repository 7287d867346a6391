"""Record what a release offers and stores. Run this file from the root of that release's own checkout:

scripts/isolated PYTHONPATH="$PWD" python PATH/TO/tests/compat/record.py PATH/TO/tests/compat/vVERSION
"""

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import anyio
import program
from surface import helpers, surface


def saved(path):
    if path.suffix != ".sqlite":
        return path.read_text(encoding="utf-8")
    with closing(sqlite3.connect(path)) as db:
        return "\n".join([*db.iterdump(), f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]};"])


def write(path, table):
    """An entry a line, with nothing of the machine that recorded it."""
    text = "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()) + "\n}\n"
    path.write_text(text.replace(str(Path.home()), "<home>"), encoding="utf-8")


def record(target):
    home = Path.home()
    (home / "project").mkdir()
    os.chdir(home / "project")
    os.environ["RTO_HOME"] = str(home / "data")
    answers = anyio.run(program.use_everything)
    program.leave_a_comparison_unfinished(calls=10)
    sys.executable = "/opt/rto/bin/python"  # it is written into the clients' settings
    for client in ("claude-code", "codex", "gemini"):
        program.rto("install", client)
    skipped = {".refused", "__pycache__", "calls.log"}
    files = [path for path in sorted(home.rglob("*")) if path.is_file() and not skipped & set(path.parts)]
    target.mkdir(exist_ok=True)
    write(target / "surface.json", surface())
    write(target / "helpers.json", helpers())
    write(target / "answers.json", answers)
    write(target / "stored.json", {path.relative_to(home).as_posix(): saved(path) for path in files})


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
