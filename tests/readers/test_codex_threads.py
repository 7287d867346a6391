"""A Codex thread that is in several files: forks, reverts and subagents."""

import json
from pathlib import Path

import pytest

from rto_mcp import scan
from rto_mcp.readers import find, read_bytes, read_file
from tests.readers.rollouts import call, event, header, item, message, tokens
from tests.readers.sessions import jsonl

PARENT, CHILD, OTHER = (f"0199aaa{n}-0000-7000-8000-000000000000" for n in "135")
FIRST_TURN = [
    message("user", "Go"),
    *call("shell", "ok"),
    tokens(100, 100),
    message("assistant", "A"),
    tokens(250, 150),
]
SPAWNED = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}}


def save(name, day, *records):
    path = Path.home() / f".codex/sessions/2026/03/0{day}/rollout-2026-03-0{day}T10-00-00-{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dated(day, *records))
    return path


def dated(day, *records):
    return jsonl(*({"timestamp": f"2026-03-0{day}T10:00:00Z", "ordinal": n, **one} for n, one in enumerate(records)))


def base():
    return {"thread_id": PARENT, "end_byte_offset": len(dated(1, header(PARENT), *FIRST_TURN))}


def words(trace):
    return [step.text for step in trace.steps if step.text]


def test_a_reverted_thread_is_its_live_file_with_the_kept_part_of_the_old():
    old = save(PARENT, 1, header(PARENT), *FIRST_TURN, message("user", "Undone"))
    live = save(f"{PARENT}_{OTHER}", 2, header(PARENT, history_base=base()), message("user", "Again"))
    old.touch()
    assert [find.session_by_id(PARENT), *find.all_sessions(), *find.trace_files([old.parents[3]])] == [live] * 3
    [trace] = read_file(live)
    assert (words(trace), [step.origin for step in trace.steps]) == (["Go", "A", "Again"], [None, None, None, 1])


def test_a_beginning_that_is_not_at_hand_is_a_gap_and_its_tokens_are_not_counted():
    save(PARENT, 1, header(PARENT), *FIRST_TURN)
    own = [message("user", "More"), message("assistant", "B"), tokens(300, 50)]
    fork = save(CHILD, 2, header(CHILD, history_base=base()), *own)
    for [trace] in (read_bytes(fork.read_bytes()), read_file(fork, permits=lambda _: False)):
        assert (trace.total_tokens, PARENT in trace.gaps[0]) == (50, True)


def test_a_file_that_begins_with_itself_is_a_gap():
    assert read_file(save(PARENT, 1, header(PARENT, history_base=base()), *FIRST_TURN))[0].gaps


@pytest.mark.parametrize("how", ["copied", "copied with no header", "pointed to"])
def test_a_scan_counts_the_history_of_a_fork_once(how):
    parent = save(PARENT, 1, header(PARENT), *FIRST_TURN)
    own = header(CHILD, forked_from_id=PARENT, **({"history_base": base()} if how == "pointed to" else {}))
    history = {"copied": [header(PARENT), *FIRST_TURN], "copied with no header": FIRST_TURN}.get(how, [])
    fork = save(CHILD, 2, own, *history, message("user", "More"), message("assistant", "B"), tokens(300, 50))
    assert words(read_file(fork)[0]) == ["Go", "A", "More", "B"]
    summary = scan([str(parent.parents[3])])
    assert (summary.tokens, summary.tool_calls) == (300, 1)


@pytest.mark.parametrize("version", [1, 2])
def test_a_subagent_hangs_off_its_call_without_the_history_that_it_inherited(version):
    asked, answered = call("spawn_agent", json.dumps({"agent_id": CHILD} if version == 1 else {}), "s")
    started = event("item_completed", item={"type": "SubAgentActivity", "id": "s", "agent_thread_id": CHILD})
    parent = save(PARENT, 1, header(PARENT), *FIRST_TURN, asked, *[started] * (version - 1), answered)
    inherited = [header(PARENT), event("task_started", turn_id=PARENT), *FIRST_TURN]
    if version == 1:
        own = [header(CHILD, **SPAWNED), *inherited, event("task_started", turn_id=OTHER), message("user", "Look")]
    else:
        brief = item("agent_message", author="/root", recipient="/root/t", content=[{"text": "Look"}])
        own = [header(CHILD, **SPAWNED, subagent_history_start_ordinal=len(inherited) + 1), *inherited, brief]
    save(CHILD, 2, *own, message("assistant", "Found"), tokens(300, 50))
    child = read_file(parent)[0].steps[-1].subagent
    assert (words(child), child.steps[0].via, child.total_tokens) == (["Look", "Found"], "brief", 50)
    assert [*find.all_sessions(), *find.trace_files([parent.parents[3]])] == [parent, parent]


def test_the_approval_reviewer_is_never_the_latest_session():
    cwd = str(Path.cwd())
    parent = save(PARENT, 1, header(PARENT, cwd=cwd), *FIRST_TURN)
    source = {"subagent": {"other": "guardian"}}
    reviewer = save(CHILD, 2, header(CHILD, cwd=cwd, source=source, parent_thread_id=PARENT), *FIRST_TURN)
    assert (find.project_sessions(cwd), find.session_by_id(CHILD)) == ([parent], reviewer)
