import hashlib
import os
import tracemalloc

import pytest

from rto_mcp.core.errors import InputError
from rto_mcp.readers.find import all_sessions, project_sessions, session_by_id, trace_files
from tests.readers.sessions import jsonl, prompt, result


def write(path, *records, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(*records))
    os.utime(path, (1_800_000_000 - age,) * 2)
    return path


def rollout(home, id, cwd, age):
    path = home / f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{id}.jsonl"
    return write(path, {"type": "session_meta", "payload": {"id": id, "cwd": cwd}}, age=age)


@pytest.fixture
def sessions(home):
    hashed = hashlib.sha256(b"/srv/my shop").hexdigest()
    ours = [
        rollout(home, "c0de-1", "/srv/my shop", age=1),
        write(home / ".claude/projects/-srv-my-shop/c1a0-1.jsonl", prompt("Go", cwd="/srv/my shop"), age=2),
        write(home / f".gemini/tmp/{hashed}/chats/session-2026-9e11-1.json", {"sessionId": "9e11-1"}, age=3),
        write(home / ".gemini/tmp/my-shop/chats/session-2026-9e11-2.jsonl", {"sessionId": "9e11-2"}, age=4),
    ]
    (home / ".gemini/tmp/my-shop/.project_root").write_text("/srv/my shop\n")
    write(home / ".claude/projects/-srv-my-shop/agent-1.jsonl", prompt("Go", cwd="/srv/my shop"))
    others = [
        write(home / ".claude/projects/-srv-my-shop/c1a0-2.jsonl", prompt("Go", cwd="/srv/my/shop"), age=5),
        rollout(home, "c0de-2", "/srv/other", age=6),
    ]
    return ours, others


def test_a_projects_sessions_come_newest_first(sessions):
    ours, others = sessions
    assert project_sessions("/srv/my shop") == ours
    assert all_sessions() == ours + others


def test_with_no_assistant_installed_there_are_no_sessions():
    assert (project_sessions("."), all_sessions(), session_by_id("abcd")) == ([], [], None)


def test_a_long_folder_name_and_a_moved_config_folder_are_followed(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    folder = "/" + "a" * 240
    path = write(tmp_path / f"projects/-{'a' * 199}-1x2y/s1.jsonl", prompt("Go", cwd=folder))
    assert project_sessions(folder) == [path]


def test_a_session_is_found_by_its_id_or_a_unique_start_of_it(sessions):
    ours, _ = sessions
    assert [session_by_id(id) for id in ("c0de-1", "c1a0-1", "9e11-1", "9e11-2")] == ours
    assert [session_by_id(id) for id in ("none", "c", "../*", "2026")] == [None] * 4
    with pytest.raises(InputError, match="2 session ids begin with c1a0"):
        session_by_id("c1a0")


def test_a_walk_leaves_out_only_the_subagents_that_a_session_includes(tmp_path):
    main = write(tmp_path / "s1.jsonl", result("a", "agentId: a1"), result("b", toolUseResult={"agentId": "b2"}))
    write(tmp_path / "s1/subagents/agent-a1.jsonl", prompt("Go"))
    write(tmp_path / "s1/subagents/agent-a1.meta.json", {})
    write(tmp_path / "agent-b2.jsonl", prompt("Go", sessionId="s1"))
    orphan = write(tmp_path / "agent-c3.jsonl", prompt("Go", sessionId="s1"))
    packed = write(tmp_path / "old/run.json.gz")
    notes = write(tmp_path / "notes.txt")
    log = write(tmp_path / "run.log", prompt("Go"))
    write(tmp_path / "node_modules/package.json")
    assert list(trace_files([tmp_path, main, notes])) == [orphan, log, main, packed, notes]


def test_a_file_is_given_once_however_it_is_reached(tmp_path):
    runs, inner = tmp_path / "runs", tmp_path / "runs/inner"
    first, second = write(runs / "b.jsonl"), write(inner / "c.jsonl")
    skipped, outside = write(runs / "node_modules/d.jsonl"), write(tmp_path / "e.jsonl")
    for name, target in {"a": first, "x": outside, "y": outside}.items():
        (runs / f"{name}.jsonl").symlink_to(target)
    (tmp_path / "alias").symlink_to(runs)
    given = [runs, inner, tmp_path / "alias", skipped.parent, first, outside]
    for paths in (given, given[::-1], [second, *given]):
        assert sorted(path.resolve() for path in trace_files(paths)) == sorted([first, second, skipped, outside])


def test_a_walk_remembers_none_of_its_files(tmp_path):
    def peak(folders):
        tracemalloc.start()
        assert sum(1 for _ in trace_files(folders)) == 100 * len(folders)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    folders = [tmp_path / str(number) for number in range(10)]
    for folder in folders:
        for number in range(100):
            write(folder / f"{number}.jsonl")
    assert min(peak(folders), peak(folders)) < 2 * peak(folders[:1])
