"""The index: what it saves, what it keeps private, and what it survives."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from rto_mcp.api import scan as api
from rto_mcp.api.scan import scan
from rto_mcp.core.errors import StoreError
from rto_mcp.history import index, refresh
from rto_mcp.history.book import LessonBook
from rto_mcp.history.sessions import SessionSet
from rto_mcp.history.summarize import summarize
from rto_mcp.history.summary import Filters
from tests.build import run, say, user
from tests.history.sessions import WRONG_RUNNER, write_many, write_session

SCAN = [sys.executable, "-m", "rto_mcp", "scan", "runs", "--summary", "--jobs", "1"]
KEY = "sk-ant-api03-" + "Ab1" * 12


def rows(query):
    with closing(sqlite3.connect(index.index_path())) as db:
        return db.execute(query).fetchall()


def test_only_new_and_changed_files_are_read():
    first, second, _ = write_many("runs", 3, *WRONG_RUNNER)
    fresh, cached = scan(["runs"]), scan(["runs"])
    assert (fresh.files_read, cached.files_read) == (3, 0)
    assert cached.model_copy(update={"files_read": 3}) == fresh

    write_session(first, user("Something else."))
    write_session("runs/new.jsonl", *WRONG_RUNNER)
    second.unlink()
    summary = scan(["runs"])
    assert (summary.files, summary.files_read, summary.lessons[0].sessions) == (3, 2, 2)
    assert rows("SELECT count() FROM traces") == [(3,)]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE traces SET digest = '{'",
        """UPDATE traces SET row = '{"patterns": 3}'""",
        "UPDATE traces SET started = 'never'",
        "UPDATE traces SET cwd = CAST(x'ff' AS TEXT)",
        "UPDATE files SET stamp = x'ff'",
        "DELETE FROM traces",
    ],
)
def test_a_damaged_row_is_built_again(damage):
    write_many("runs", 2, *WRONG_RUNNER)
    fresh = scan(["runs"], each=(before := []).append)
    with closing(sqlite3.connect(index.index_path())) as db, db:
        db.execute(f"{damage} WHERE id = 1")
    assert scan(["runs"], each=(after := []).append) == fresh.model_copy(update={"files_read": 1})
    assert after == before


def test_a_change_that_keeps_the_size_and_the_date_is_seen():
    (path,) = write_many("runs", 1, *WRONG_RUNNER)
    before = path.stat()
    scan(["runs"])
    path.write_text(path.read_text().replace("parser", "PARSER"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert scan(["runs"]).files_read == 1


def test_changed_rules_are_applied_to_files_that_were_indexed(monkeypatch):
    write_many("runs", 1, user("Go."), run("pytest", "1 failed in 1s", 1), say("All tests pass."), cwd=str(Path.cwd()))
    assert scan(["runs"]).flagged == 1
    for module in (api, refresh):
        monkeypatch.setattr(module, "fingerprint", lambda: "other rules")
    assert scan(["runs"]).files_read == 1
    Path(".rto.toml").write_text('muted = ["hallucination", "premature_conclusion"]')
    assert scan(["runs"]).flagged == 0


def test_the_index_is_private_and_holds_no_secret():
    leaky = (
        run("deploy", f"denied: {KEY}", 1),
        run(f"API_KEY={KEY} deploy", "ok"),
        user(f"Always use {KEY} to deploy"),
    )
    write_many("runs", 2, user("Ship it."), *leaky)
    assert "Run `API_KEY=[secret] deploy`" in scan(["runs"]).model_dump_json()
    assert b"ab1ab1" not in index.index_path().read_bytes().lower()
    assert (index.index_path().stat().st_mode & 0o777, index.index_path().parent.stat().st_mode & 0o777) == (
        0o600,
        0o700,
    )


def test_a_secret_is_masked_before_it_is_cut_or_put_in_lower_case():
    cut = run("tree", f"{KEY} {'.' * 30} tree: command not found".rjust(200, "\t"), 127)
    write_many("runs", 2, user("Go."), cut, user("Always use AKIAABCDEFGHIJKLMNOP for the staging bucket"))
    assert len(scan(["runs"]).lessons) == 2
    stored = index.index_path().read_bytes().lower()
    assert b"ab1ab1" not in stored and b"abcdefgh" not in stored


def test_an_index_of_the_first_format_opens():
    index.index_path().parent.mkdir(parents=True)
    with closing(sqlite3.connect(index.index_path())) as db:
        db.executescript((Path(__file__).parents[1] / "fixtures/stored/v1/index.sql").read_text(encoding="utf-8"))
    with index.open_index("fixture") as opened:
        for name in ("s000", "s001"):
            opened.choose(f"/srv/runs/{name}.jsonl", False, "", 0)
        (lesson,) = summarize(SessionSet(opened, Filters()), "", None, "sessions", lambda cwd: [], LessonBook()).lessons
    assert (lesson.sessions, lesson.evidence[0].then) == (2, "pnpm test")


def test_a_newer_index_is_refused_and_left_alone():
    write_many("runs", 1, *WRONG_RUNNER)
    scan(["runs"])
    rows("PRAGMA user_version = 2")
    before = index.index_path().read_bytes()
    with pytest.raises(StoreError, match=r"newer rto.*upgrade"):
        scan(["runs"])
    assert index.index_path().read_bytes() == before


def test_a_damaged_index_is_built_anew_with_a_warning():
    write_many("runs", 3, *WRONG_RUNNER)
    lessons, whole = scan(["runs"]).lessons, index.index_path().read_bytes()
    pages = [whole[:at] + b"\xff" * 20 + whole[at + 20 :] for at in range(0, len(whole), 4096)]
    warned = []
    for damaged in (whole[: len(whole) // 2], b"not a database" * 100, *pages):
        index.index_path().write_bytes(damaged)
        emitted = []
        summary = scan(["runs"], each=emitted.append)
        assert (summary.lessons, len(emitted)) == (lessons, 3)
        warned.append("was damaged" in "".join(summary.warnings))
    assert all(warned[:4]) and not scan(["runs"]).warnings


def test_a_full_disk_stops_the_scan_and_keeps_what_was_finished(monkeypatch):
    write_many("runs", 12, *WRONG_RUNNER)
    prepare = index._prepare
    with monkeypatch.context() as full:
        full.setattr(index, "_prepare", lambda db, path: (prepare(db, path), db.execute("PRAGMA max_page_count = 11")))
        full.setattr(refresh, "_batches", lambda waiting: ([refresh.FileToRead(*job[:2])] for job in waiting))
        with pytest.raises(StoreError, match="free some space"):
            scan(["runs"])
    summary = scan(["runs"])
    assert 0 < summary.files_read < 12
    assert summary.lessons[0].sessions == 12


def test_a_killed_scan_leaves_no_worker_and_the_next_one_finishes_its_work():
    write_many("runs", refresh.BATCH_FILES + 1, *WRONG_RUNNER)
    os.mkfifo("runs/z-never-ends.jsonl")  # holds the worker in the second batch
    with subprocess.Popen([*SCAN, "runs/z-never-ends.jsonl"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as killed:
        deadline = time.monotonic() + 60
        while not indexed() and time.monotonic() < deadline:
            time.sleep(0.05)
        killed.kill()
        killed.communicate(timeout=60)  # the pipes close only when the worker has gone too
    assert rows("PRAGMA integrity_check") == [("ok",)]
    summary = scan(["runs"])
    assert (summary.files_read, summary.lessons[0].sessions) == (1, refresh.BATCH_FILES + 1)


def indexed():
    try:
        return index.index_path().exists() and rows("SELECT 1 FROM traces")
    except sqlite3.OperationalError:
        return False


def test_two_first_scans_at_once_agree():
    write_many("runs", 20, *WRONG_RUNNER)
    both = [subprocess.Popen(SCAN[:-2], stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(process.communicate(timeout=120)[0]) for process in both)
    assert first["lessons"] == second["lessons"]
    assert (first["sessions"], rows("SELECT count() FROM traces")) == (20, [(20,)])
