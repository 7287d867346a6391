"""The readers against public traces, with counts that are made without them."""

import json
import random
import subprocess
import sys

import pytest

from rto_mcp.readers import read_file
from tests.readers.sessions import Listener, jsonl, prompt, reply, result, use

pytestmark = pytest.mark.verify

SESSIONS = ["claude-code-sessions", "codex-sessions", "swe-claude-code"]


def labels(corpus, name):
    return [json.loads(line) for line in (corpus / f"{name}.labels.jsonl").read_bytes().splitlines()]


def files(corpus, *names):
    return [corpus / label["file"] for name in names for label in labels(corpus, name)]


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def count_claude_code(path):
    """Calls, results and tokens."""
    messages = [record["message"] for record in records(path) if record["type"] in ("user", "assistant")]
    kinds = [block["type"] for one in messages if isinstance(one["content"], list) for block in one["content"]]
    usage = {one["id"]: one["usage"] for one in messages if "usage" in one}
    tokens = sum(number for one in usage.values() for key, number in one.items() if key.endswith("put_tokens"))
    return kinds.count("tool_use"), kinds.count("tool_result"), tokens


def count_codex(path):
    payloads = [record["payload"] for record in records(path)]
    kinds = [one.get("type", "") for one in payloads]
    total = [one["info"]["total_token_usage"] for one in payloads if one.get("type") == "token_count" and one["info"]][
        -1
    ]
    results = sum(kind.endswith("_output") or kind == "web_search_call" for kind in kinds)
    return sum(kind.endswith("_call") for kind in kinds), results, total["input_tokens"] + total["output_tokens"]


def count_messages(path):
    data = json.loads(path.read_bytes())
    messages = data if isinstance(data, list) else data.get("traj") or data.get("simulations", [data])[0]["messages"]
    replies = [one for one in messages if one["role"] == "assistant"]
    calls = sum(len(one.get("tool_calls") or []) for one in replies)
    if isinstance(data, dict) and data.get("trajectory_format") == "mini-swe-agent-1":
        calls = len(replies) - sum(one["content"].startswith("Please always provide") for one in messages)
    usage = [one.get("usage") or one.get("extra", {}).get("response", {}).get("usage") for one in replies]
    return calls, calls, sum(one["prompt_tokens"] + one["completion_tokens"] for one in usage if one)


COUNTERS = {
    **dict.fromkeys(["claude-code-sessions", "swe-claude-code"], count_claude_code),
    **dict.fromkeys(["codex-sessions", "swe-codex"], count_codex),
    **dict.fromkeys(["swe-mini-gemini", "swe-mini-deepseek", "swe-openhands-annotated"], count_messages),
    **dict.fromkeys(["tau-airline", "tau2", "agentrx-tau"], count_messages),
}


@pytest.mark.parametrize("name", COUNTERS)
def test_calls_results_and_tokens_match_an_independent_count(corpus, name):
    for path in files(corpus, name):
        [trace] = read_file(path)
        calls = trace.tool_calls
        counted = len(calls), sum(call.success is not None for call in calls), trace.total_tokens
        assert counted == COUNTERS[name](path), path
        assert trace.warnings == ([] if trace.steps else ["the session has no messages"]), path
        assert sum(step.usage.total for step in trace.steps if step.usage) <= trace.total_tokens, path


@pytest.mark.parametrize("name", ["whowhen-algo", "whowhen-hand", "agentrx-magentic", "agentrx-tau"])
def test_each_labelled_message_is_the_origin_of_a_step(corpus, name):
    for label in labels(corpus, name):
        [trace] = read_file(corpus / label["file"])
        origins = {step.origin for step in trace.steps} | {call.result_origin for call in trace.tool_calls}
        assert label["step"] is None or label["step"] in origins, label["file"]


def test_every_other_format_loads_with_its_calls_paired(corpus):
    for path in files(corpus, "formats"):
        for trace in read_file(path):
            assert trace.final_response or trace.tool_calls, path
            assert all(call.success is not None for call in trace.tool_calls), path


def test_following_a_session_gives_the_steps_of_reading_it(corpus):
    for path in files(corpus, *SESSIONS):
        [whole], listener = read_file(path), Listener(path)
        assert listener.poll(final=True) == whole.steps, path
        if whole.steps:
            assert listener.follower.trace == whole.model_copy(update={"steps": []}), path


def test_a_growing_session_gives_each_step_complete_and_once(corpus, tmp_path):
    """Polled after every line. A step is compared as it was when it was handed out."""

    def essence(step):
        return step.index, step.turn, step.origin, step.text, step.call and (step.call.id, step.call.result)

    for source in files(corpus, *SESSIONS):
        listener, seen = Listener(path := tmp_path / "growing.jsonl"), []
        with path.open("wb", buffering=0) as file:
            for line in source.read_bytes().splitlines(keepends=True):
                file.write(line)
                seen += map(essence, listener.poll()[len(seen) :])
        seen += map(essence, listener.poll(final=True)[len(seen) :])
        assert seen == list(map(essence, read_file(path)[0].steps)), source


def test_every_prefix_of_a_session_is_followed_as_it_is_read(corpus, shared, tmp_path):
    """Every prefix of the recorded samples, which have rewinds, and one cut at random in each real session."""
    path, chance = tmp_path / "prefix.jsonl", random.Random(0)
    for source in (shared / "claude-code/samples/transcripts").glob("*.jsonl"):
        lines, listener = source.read_bytes().splitlines(keepends=True), Listener(path)
        for end in range(1, len(lines) + 1):
            path.write_bytes(b"".join(lines[:end]))
            if listener.poll():
                assert Listener(path).poll(final=True) == read_file(path)[0].steps, (source, end)
        assert listener.poll(final=True) == read_file(path)[0].steps, source
    for source in files(corpus, *SESSIONS):
        data = source.read_bytes()
        path.write_bytes(data[: chance.randint(len(data) // 2, len(data))])
        if steps := Listener(path).poll(final=True):
            assert steps == read_file(path)[0].steps, source


def test_a_600_mb_session_with_a_16_mb_line_is_followed_in_bounded_memory(tmp_path):
    with (path := tmp_path / "huge.jsonl").open("wb") as file:
        file.write(jsonl(prompt("Go"), reply(use("big")), result("big", "x" * 16 * 2**20)))
        turn = jsonl(reply(use("ID"), uuid="aID"), result("ID", "a line of output\n" * 550, uuid="bID"))
        for n in range(60_000):
            file.write(turn.replace(b"ID", b"%d" % n))
        file.write(b'{"type": "assistant", "mess')
    code = """if True:
        import json, sys, tracemalloc
        from rto_mcp.readers.follow import Follower
        follower = Follower(sys.argv[1])
        tracemalloc.start()
        steps = sum(1 for _ in follower.poll(final=True))
        print(json.dumps([steps, follower.trace.warnings, tracemalloc.get_traced_memory()[1]]))
    """
    size = path.stat().st_size
    steps, warnings, peak = json.loads(subprocess.check_output([sys.executable, "-c", code, path]))
    path.unlink()
    assert (steps, warnings) == (60_002, ["skipped 1 line that is only half written (line 120004)"])
    assert size > 600e6 and peak < 100e6
