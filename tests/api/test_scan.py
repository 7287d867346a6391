import json
from datetime import date
from pathlib import Path

import pytest

from rto_mcp.api import sources
from rto_mcp.api.scan import brief, scan
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.history import distil
from rto_mcp.history.index import index_path
from rto_mcp.history.summary import Filters
from tests import runs
from tests.build import run, say, user
from tests.history.sessions import WRONG_RUNNER, write_many

FALSE_CLAIM = (user("Go."), run("pytest", "1 failed in 1s", 1), say("All tests pass."))


@pytest.mark.parametrize(
    ("filters", "sessions", "kinds"),
    [
        ({}, 5, ["claim", "command"]),
        ({"since": date(2026, 4, 1)}, 2, ["claim"]),
        ({"until": date(2026, 3, 2)}, 3, ["command"]),
        ({"project": "BLOG"}, 2, ["claim"]),
        ({"model": "small"}, 3, ["command"]),
        ({"rule": "claim-contradicted"}, 2, ["claim"]),
        ({"rule": "hallucination"}, 2, ["claim"]),
        ({"rule": "command"}, 3, ["command"]),
        ({"project": "%"}, 0, []),
    ],
)
def test_filters(filters, sessions, kinds):
    write_many("runs", 3, *WRONG_RUNNER, day="2026-03-02", model="house-small")
    write_many("runs", 2, *FALSE_CLAIM, day="2026-04-01", cwd="/srv/blog")
    rows = []
    summary = scan(["runs"], filters=Filters(**filters), each=rows.append)
    assert (summary.sessions, len(rows), [lesson.kind for lesson in summary.lessons]) == (sessions, sessions, kinds)


@pytest.mark.parametrize(
    ("filters", "message"),
    [({"rule": "typo"}, "rto rules"), ({"since": date(2026, 2, 1), "until": date(2026, 1, 1)}, "wrong way round")],
)
def test_a_filter_that_could_match_nothing_is_refused(filters, message):
    with pytest.raises(InputError, match=message):
        scan(["."], filters=Filters(**filters))


def test_with_no_path_it_reads_this_projects_sessions_or_everyones(home):
    with pytest.raises(InputError, match="--all"):
        scan()
    runs.session(home, "mine")
    runs.session(home, "theirs", "/srv/other")
    assert (scan().files, scan(everywhere=True).files) == (1, 2)


def test_bad_files_are_listed_and_the_scan_goes_on():
    write_many("runs", 2, *WRONG_RUNNER)
    for name, content in {"binary.json": b"\0\1\2", "empty.json": b"", "package.json": b'{"name": "x"}'}.items():
        Path("runs", name).write_bytes(content)
    for _ in ("fresh", "from the index"):
        summary = scan(["runs", "gone.jsonl"])
        names = [Path(failure.source).stem for failure in summary.failures]
        assert (names, summary.files_failed, summary.sessions) == (["gone", "binary", "empty", "package"], 4, 2)


def test_names_and_text_that_are_not_unicode_are_no_obstacle():
    write_many("runs", 2, user("Go \udcb2"), run("tr\udcb2ee", "x", 1), *WRONG_RUNNER[1:], cwd="/srv/\udcb2")
    Path("runs/s000.jsonl").rename("runs/caf\udce9.jsonl")
    summary = scan(["runs"], each=lambda row: row.model_dump_json())
    assert (summary.failures, json.loads(summary.model_dump_json())["lessons"][0]["sessions"]) == ([], 2)


def test_a_huge_session_is_streamed_to_the_same_result(monkeypatch):
    write_many("runs", 2, *WRONG_RUNNER * 3, *FALSE_CLAIM)
    chats = [{"messages": runs.messages(output)} for output in ("1 failed in 1s", "2 passed in 1s")]
    Path("runs/several.jsonl").write_text("".join(json.dumps(chat) + "\n" for chat in chats))
    whole = scan(["runs"])
    assert (whole.sessions, whole.flagged) == (4, 3)
    index_path().unlink()
    monkeypatch.setattr(sources, "STREAMED_BYTES", 0)
    monkeypatch.setattr(distil, "STRETCH", 4)
    assert scan(["runs"]) == whole


def test_a_remote_caller_sees_nothing_outside_the_allowed_folders(tmp_path):
    write_many("runs", 1, *WRONG_RUNNER)
    (secret,) = write_many(tmp_path, 1, *FALSE_CLAIM)
    Path("runs/link.jsonl").symlink_to(secret)
    assert scan(["runs"]).files == 2
    assert scan(["runs"], access=Access.for_remote((Path.cwd(),))).files == 1
    with pytest.raises(InputError, match="outside"):
        scan([tmp_path], access=Access.for_remote((Path.cwd(),)))


def test_the_brief_fits_a_reply_and_says_what_it_left_out():
    missing = [run(f"program-{n}", f"program-{n}: command not found", 127) for n in range(30)]
    write_many("runs", 2, user("Go."), *missing)
    data = brief(scan(["runs"]))
    assert len(json.dumps(data)) < 5000
    assert len(data["lessons"]) + data["lessons_left_out"] == 30 > len(data["lessons"]) > 3
