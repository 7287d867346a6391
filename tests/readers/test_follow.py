import gzip
import tracemalloc

import pytest

from rto_mcp.readers import read_file
from rto_mcp.readers.follow import Follower, RunEnded
from tests.readers.sessions import FIXTURES, Listener, jsonl, linked, outline, prompt, reply, result, use


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "s1.jsonl").touch()
    return path


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.mark.parametrize("name", ["claude-code", "claude-stream-json", "codex", "codex-exec"])
def test_a_file_written_in_pieces_gives_the_steps_of_the_whole(path, name):
    data, listener = (FIXTURES / f"{name}.jsonl").read_bytes(), Listener(path)
    for start in range(0, len(data), 7):
        append(path, data[start : start + 7])
        listener.poll()
    [whole] = read_file(path)
    assert (listener.poll(final=True), listener.restarts) == (whole.steps, 0)
    assert listener.follower.trace == whole.model_copy(update={"steps": []})


def test_calls_come_in_order_as_soon_as_their_results_are_there(path):
    listener, seen = Listener(path), []
    for record in (prompt("Go"), reply(use("a"), use("b")), result("b"), result("a"), reply("Done")):
        append(path, jsonl(record))
        seen.append(len(listener.poll()))
    assert seen == [1, 1, 1, 3, 4]


def test_a_call_that_never_gets_a_result_does_not_hold_back_the_rest(path):
    append(path, jsonl(reply(use("a")), prompt("Hello?"), reply("Yes"), reply(use("b"))))
    listener = Listener(path)
    assert outline(listener.poll()) == [("tool", "Bash"), ("user", "Hello?"), ("text", "Yes")]
    assert listener.poll(final=True)[-1].call.id == "b"


def test_a_compaction_waits_for_its_summary(path):
    append(path, jsonl(prompt("Go"), {"type": "system", "subtype": "compact_boundary"}))
    listener = Listener(path)
    assert len(listener.poll()) == 1
    append(path, jsonl(prompt("So far", isCompactSummary=True)))
    assert outline(listener.poll())[1] == ("compaction", "So far")


def test_any_number_of_rewinds_costs_one_restart(path):
    again = [one for n in range(5) for one in (prompt(f"Try {n}", parentUuid="u1"), reply("Hm"))]
    append(path, jsonl(*linked(prompt("Go"), reply("A"), *again)))
    listener = Listener(path)
    assert [step.text for step in listener.poll()] == ["Go", "A", "Try 4", "Hm"]
    assert (listener.steps, listener.restarts) == (read_file(path)[0].steps, 1)


@pytest.mark.parametrize("text", ["Hi", "A longer text than the first file had"])
def test_a_file_that_was_rewritten_is_read_afresh(path, text):
    path.write_bytes(jsonl(prompt("Go on")))
    listener = Listener(path)
    listener.poll()
    path.write_bytes(jsonl(prompt(text)))
    assert (outline(listener.poll()), listener.restarts) == ([("user", text)], 1)


def test_each_run_of_a_joined_file_is_handed_out_whole(path):
    first = (FIXTURES / "codex.jsonl").read_bytes()
    append(path, first + first.replace(b"cart-1", b"cart-2"))
    follower, steps = Follower(path), []
    with pytest.raises(RunEnded):
        for step in follower.poll():
            steps.append(step)
    one, two = read_file(path)
    assert (follower.trace.session_id, steps) == ("cart-1", one.steps)
    assert (list(follower.poll()), follower.trace.session_id) == (two.steps, "cart-2")


def test_only_what_was_appended_is_read(path):
    append(path, jsonl(prompt("Go"), reply("A" * 1000)))
    listener = Listener(path)
    listener.poll()
    with path.open("r+b") as file:
        file.write(b"Never read again.")
    append(path, jsonl(reply("B")))
    assert (len(listener.poll()), listener.follower.trace.warnings) == (3, [])


def test_a_poll_that_is_dropped_midway_loses_nothing(path):
    append(path, jsonl(prompt("Go"), reply("A", "B"), prompt("More"), reply("C")))
    follower = Follower(path)
    assert [next(follower.poll()).text for _ in range(5)] == ["Go", "A", "B", "More", "C"]
    assert list(follower.poll()) == []


def test_a_background_subagent_is_completed_when_it_reports(path):
    (child := path.parent / "s1/subagents/agent-1.jsonl").parent.mkdir(parents=True)
    append(child, jsonl(prompt("Look", isSidechain=True)))
    append(path, jsonl(reply(use("a", "Agent")), result("a", toolUseResult={"agentId": "1", "isAsync": True})))
    listener = Listener(path)
    [step] = listener.poll()
    append(child, jsonl(reply("Found it.", isSidechain=True)))
    append(path, jsonl(prompt("<task-notification><task-id>1</task-id></task-notification>")))
    assert listener.poll()[1].marker == "task_result"
    assert step.subagent.final_response == "Found it."


def test_memory_does_not_grow_with_the_file_and_a_half_line_is_named(path):
    for n in range(400):
        append(path, jsonl(reply(use(f"c{n}")), result(f"c{n}", "x" * 50_000)))
    append(path, b'{"type": "user", "mess')
    follower = Follower(path)
    tracemalloc.start()
    steps = sum(1 for _ in follower.poll(final=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (steps, follower.trace.warnings) == (400, ["skipped 1 line that is only half written (line 801)"])
    assert peak < path.stat().st_size / 10


def test_only_plain_line_formats_can_be_followed(path):
    path.write_bytes(gzip.compress((FIXTURES / "codex.jsonl").read_bytes()))
    files = [FIXTURES / "codex.jsonl", FIXTURES / "openai.json", path, path.parent, "missing"]
    assert [Follower.supports(file) for file in files] == [True, False, False, False, False]
