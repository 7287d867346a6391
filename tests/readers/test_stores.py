"""The stores of OpenCode, Copilot CLI, Cursor and pi, as `latest`, an id and a scan use them."""

import os
from pathlib import Path

import pytest

from rto_mcp.api.scan import scan
from rto_mcp.api.sources import load_trace
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.readers.find import all_sessions, project_sessions, trace_files
from tests.readers.sessions import jsonl, prompt
from tests.readers.writers import START, STORY, WRITERS, opencode_database, opencode_sessions

DATABASE = ".local/share/opencode/opencode.db"


def write(path, data, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (START / 1000 - age,) * 2)
    return path


def story(folder=None):
    return STORY.model_copy(update={"cwd": str(folder or Path.cwd())})


def sessions_of(home, folder, number):
    """One for each assistant, newest first."""
    run, slug = story(folder), str(folder).strip("/").replace("/", "-").replace("_", "-")
    places = {
        f".copilot/session-state/c0p1-{number}/events.jsonl": WRITERS["copilot-cli"](run),
        f".cursor/projects/{slug}/agent-transcripts/c5r0-{number}/c5r0-{number}.jsonl": WRITERS["cursor"](run),
        f".pi/agent/sessions/--{slug}--/2026-03-01_p1p1-{number}.jsonl": WRITERS["pi"](run),
        f".omp/agent/sessions/-{slug}/2026-03-01_0mp0-{number}.jsonl": jsonl({"type": "title"}) + WRITERS["pi"](run),
    }
    database = opencode_database(home / DATABASE, *opencode_sessions(run, 2, f"ses_{number}"))
    files = [write(home / place, data, age) for age, (place, data) in enumerate(places.items(), 1)]
    return [database / f"ses_{number}", *files]


def test_latest_an_id_and_a_scan_find_every_store(home):
    ours, others = sessions_of(home, Path.cwd(), 1), sessions_of(home, "/srv/my_shop", 2)
    assert (project_sessions("."), project_sessions("/srv/my_shop")) == (ours, others)
    assert sorted(all_sessions()) == sorted(trace_files([home])) == sorted(ours + others)
    names = ("latest", "ses_1", str(ours[0]), "c0p1-1", "c5r0-1", "p1p1-1", "0mp0-1")
    assert [Path(load_trace(name).source) for name in names] == [ours[0], ours[0], *ours]
    assert [(summary.files, summary.files_failed) for summary in (scan(), scan(everywhere=True))] == [(5, 0), (10, 0)]


def test_a_scan_reads_only_the_sessions_of_a_database_that_changed(home):
    database = opencode_database(home / DATABASE, *opencode_sessions(story(), 1))
    assert [scan().files_read, scan().files_read] == [1, 0]
    opencode_database(database, *opencode_sessions(story(), 1, "ses_2"))
    assert (scan().files_read, scan([database]).files_read) == (1, 0)
    opencode_database(database, *opencode_sessions(story(), 1, "ses_3", parent="ses_1"))
    assert (scan().files_read, scan().files) == (1, 2)


def test_a_damaged_database_hides_no_other_session(home):
    database, *files = sessions_of(home, Path.cwd(), 1)
    database.parent.write_bytes(database.parent.read_bytes()[:200])
    assert project_sessions(".") == files
    assert "the database cannot be read" in scan(everywhere=True).failures[0].error


def test_a_remote_caller_cannot_reach_a_database_through_a_link(home):
    Path("link.db").symlink_to(opencode_database(home / DATABASE, *opencode_sessions(story(), 1)))
    with pytest.raises(InputError, match="outside the folders"):
        load_trace("link.db/ses_1", Access.for_remote((Path.cwd(),)))


@pytest.mark.parametrize(
    ("variable", "place", "form"),
    [
        ("COPILOT_HOME", "session-state/s1.jsonl", "copilot-cli"),
        ("PI_CODING_AGENT_DIR", "sessions/--a--/t_s1.jsonl", "pi"),
        ("PI_CODING_AGENT_SESSION_DIR", "t_s1.jsonl", "pi"),
        ("XDG_DATA_HOME", "omp/sessions/-a/t_s1.jsonl", "pi"),
    ],
)
def test_a_moved_store_is_followed(variable, place, form, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path))
    path = write(tmp_path / place, WRITERS[form](story()))
    assert project_sessions(".") == [path]


def test_claude_code_may_give_a_projects_folder_any_name(home):
    ours = write(home / ".claude/projects/shop/s1.jsonl", jsonl(prompt("Go", cwd="/srv/shop")))
    write(home / ".claude/projects/shop/s2.jsonl", jsonl(prompt("Go", cwd="/srv/other")))
    assert project_sessions("/srv/shop") == [ours]


def test_a_walk_takes_known_markdown_and_leaves_out_subagents(tmp_path):
    kept = [".aider.chat.history.md", "omp.jsonl", ".specstory/history/a.md", "c1/c1.jsonl"]
    for name, form in zip(kept, ("aider", "pi", "specstory", "cursor"), strict=True):
        write(tmp_path / name, WRITERS[form](STORY))
    write(tmp_path / "README.md", b"# Notes\n")
    write(tmp_path / "c1/subagents/c2.jsonl", WRITERS["cursor"](STORY))
    write(tmp_path / "omp/Scout.jsonl", jsonl({"type": "session_init", "task": "Look"}))
    assert list(trace_files([tmp_path])) == [tmp_path / name for name in kept]
