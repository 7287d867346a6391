"""Copies and subagents count once."""

import json
import shutil
from pathlib import Path

import pytest

from rto_mcp.api.scan import scan
from tests import runs
from tests.build import call, run, say, user
from tests.history.sessions import WRONG_RUNNER, write_session
from tests.rig import Rig, bash, text

MORE = (user("Now the lexer."), run("ls"))


def test_resumed_and_forked_copies_are_one_session_with_each_step_once():
    write_session("runs/first.jsonl", *WRONG_RUNNER, thread="t")
    write_session("runs/resumed.jsonl", *WRONG_RUNNER, *MORE, say("Done."), thread="t")
    write_session("runs/forked.jsonl", *WRONG_RUNNER, user("Try it another way."), run("pwd"), thread="t")
    rows = []
    summary = scan(["runs"], each=rows.append)
    assert (summary.traces, summary.sessions, summary.steps, summary.tool_calls) == (3, 1, 9, 4)
    assert (summary.tool_errors, summary.tokens, summary.lessons) == (1, 6000, [])
    assert [Path(row.copy_of).stem for row in rows] == ["resumed", "resumed", ""]

    write_session("runs/other.jsonl", *WRONG_RUNNER)
    (lesson,) = scan(["runs"]).lessons
    assert (lesson.sessions, lesson.rate.incidents, lesson.rate.opportunities) == (2, 2, 2)


def test_a_copy_that_starts_midway_joins_its_session():
    whole = write_session("runs/whole.jsonl", *WRONG_RUNNER, *MORE, thread="t")
    longer = write_session("runs/tail.jsonl", *WRONG_RUNNER, *MORE, run("pwd"), thread="t")
    longer.write_text("".join(longer.read_text().splitlines(keepends=True)[len(whole.read_text().splitlines()) - 3 :]))
    summary = scan(["runs"])
    assert (summary.sessions, summary.tool_calls) == (1, 4)


def test_a_subagent_counts_once_however_its_file_is_reached():
    parent = write_session("runs/main.jsonl", user("Go."), call("Task", {"prompt": "Fix the parser."}, "Done."))
    records = [json.loads(line) for line in parent.read_text().splitlines()]
    records[-1]["toolUseResult"] = {"agentId": "a1", "status": "completed"}
    parent.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert scan(["runs"]).tool_calls == 1

    child = write_session("runs/main/subagents/agent-a1.jsonl", *WRONG_RUNNER)
    for paths in (["runs"], [parent, child]):
        summary = scan(paths)
        assert (summary.sessions, summary.tool_calls, summary.lessons) == (1, 3, [])


def test_a_file_with_no_conversation_is_no_session():
    write_session("runs/real.jsonl", *WRONG_RUNNER)
    Path("runs/title.jsonl").write_text('{"type": "summary", "summary": "A title", "leafUuid": "a"}\n')
    summary = scan(["runs"])
    assert (summary.files, summary.files_failed, summary.sessions) == (2, 0, 1)


def test_a_file_with_no_ids_is_known_by_its_content():
    shutil.copy(runs.faulty("runs/a.json"), "runs/b.json")
    runs.healthy("runs/c.json")
    summary = scan(["runs", "runs/a.json"])
    assert (summary.files, summary.sessions, summary.flagged, summary.rules[0].findings) == (3, 2, 1, 1)


@pytest.mark.verify
def test_a_real_fork_counts_once_and_rtos_own_calls_not_at_all(tmp_path, claude_bin):
    rig = Rig(tmp_path, claude_bin)
    rig.claude("-p", "List the files.", "--allowedTools", "Bash", replies=[bash("ls"), text("There are none.")])
    rig.claude("-p", "Are you sure?", "--continue", "--fork-session", replies=[text("Yes.")])
    own = rig.run("rto", "capture", "Say hello.", "--provider", "claude-cli", replies=[text("Hello.")])
    assert "Hello." in own.stdout
    summary = json.loads(rig.run("rto", "scan", "--all", "--summary").stdout)
    assert (summary["files"], summary["sessions"], summary["tool_calls"]) == (2, 1, 1)
