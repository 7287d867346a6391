"""The caps hold through dropped streams and kills, and nothing is paid for that could not be written."""

import json
import random
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

from rto_mcp.cli import main
from rto_mcp.core import pricing
from rto_mcp.core.trace import Usage
from tests.model_server import KEY, PATHS, ModelServer, Raw, Say
from tests.optimizing import GOOD, WEAK, is_rewrite, name_server, served, suite_file, sums
from tests.wire_formats import conversation

PRICED = "claude-haiku-4-5"
LONGEST_REPLY, DROPPED, KILLS = 200, 0.25, (5, 14, 23)
CAPS = {"calls": ("--max-calls", 40), "tokens": ("--max-total-tokens", 25_000), "dollars": ("--max-dollars", 0.045)}


class Provider:
    """Bills each request in full, drops a quarter of its replies, and three times kills the process that asks."""

    def __init__(self, seed):
        self.random, self.lock, self.process = random.Random(seed), threading.Lock(), None
        self.billed, self.delivered, self.kills = [], [], 0

    def __call__(self, body):
        _, task, results = conversation(body)
        room = body.get("max_tokens") or body["max_output_tokens"]
        with self.lock:
            sent = len(json.dumps([conversation(body), body.get("tools")])) // 4
            usage = Usage(input_tokens=sent, output_tokens=self.random.randint(20, min(room, LONGEST_REPLY)))
            self.billed.append(usage)
            if killed := len(self.billed) in KILLS:
                self.process.kill()
                self.process.wait()
                self.kills += 1
            if not (dropped := killed or self.random.random() < DROPPED):
                self.delivered.append(usage)
        text = json.dumps({"optimized_prompt": GOOD}) if is_rewrite(task) else "It is about a thousand."
        calls = [("find", {})] if body.get("tools") and len(results) < 2 else []
        return Say(text, calls=calls, dropped=dropped, tokens=(usage.input_tokens, usage.output_tokens, 0, 0))


def totals(usages):
    usage = sum(usages, Usage())
    return {"calls": len(usages), "tokens": usage.total, "dollars": pricing.dollars(PRICED, usage)}


def optimize_through_kills(wire, cap, concurrency):
    """The provider, and the cost that the last process reports. With this much room a reply is streamed."""
    Path("tools.json").write_text('[{"name": "find", "result": "nothing"}]', encoding="utf-8")
    provider, (flag, limit) = Provider(f"{wire} {cap}"), CAPS[cap]
    with ModelServer([provider] * 1000) as server:
        model = ["--base-url", server.url + PATHS[wire], "--model", PRICED, "--api-key", KEY]
        study = ["--suite", suite_file(sums(40)), "-s", WEAK, "--tools", "tools.json", "--max-tokens", LONGEST_REPLY]
        arguments = ["optimize", *model, *study, flag, limit, "-j", concurrency, "--json"]
        for _ in range(len(KILLS) + 1):
            with subprocess.Popen([*STREAMING, *map(str, arguments)], stdout=subprocess.PIPE) as provider.process:
                printed = provider.process.communicate()[0]
    assert all(body["stream"] for body in server.bodies)
    result = json.loads(printed)
    assert (result["status"], provider.kills) == ("budget", 3)
    assert len(provider.billed) - len(provider.delivered) > 3
    print(wire, cap, f"-j {concurrency}: cap {limit}, billed {totals(provider.billed)}, reported {result['cost']}")
    return provider, result["cost"]


STREAMING = [
    sys.executable,
    "-c",
    "from rto_mcp.llm import failures, http; from rto_mcp.cli import main\n"
    "http.REPLY_TOKENS = 0; failures.FailedAttempt.wait = lambda *_: 0; main()",
]
"""The command, with even a short reply streamed, and no pause before a retry."""


@pytest.mark.parametrize(("wire", "cap"), [*zip(PATHS, CAPS, strict=True)])
def test_through_dropped_streams_and_three_kills_the_bill_is_within_the_cap_and_the_report(wire, cap):
    provider, cost = optimize_through_kills(wire, cap, 1)
    billed, delivered = totals(provider.billed), totals(provider.delivered)
    assert billed[cap] <= cost[cap] <= CAPS[cap][1]
    assert (cost["calls"], cost["estimated_calls"]) == (billed["calls"], billed["calls"] - delivered["calls"])
    reported = {"tokens": Usage(**cost["usage"]).total, "dollars": cost["dollars"] - cost["estimated_dollars"]}
    for name, amount in reported.items():
        assert delivered[name] - 1e-9 <= amount <= billed[name] <= cost[name]
        assert wire == "messages" or amount == pytest.approx(delivered[name])  # its streams tell the prompt first


@pytest.mark.verify
@pytest.mark.parametrize("wire", PATHS)
@pytest.mark.parametrize("cap", CAPS)
def test_so_it_is_with_four_calls_at_once(wire, cap):
    """A call is counted before it is sent, so a kill in between counts one that never arrived."""
    provider, cost = optimize_through_kills(wire, cap, 4)
    billed = totals(provider.billed)
    assert cost[cap] <= CAPS[cap][1]
    assert all(billed[name] <= cost[name] for name in CAPS)
    assert cost["calls"] <= billed["calls"] + 3 * len(KILLS)


def rto(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    "arguments",
    [
        ("optimize", "Add 1 and 2.", "--artifacts-dir", "taken/artifacts"),
        ("optimize", "Add 1 and 2.", "-o", "taken/report.html"),
        ("optimize", "Add 1 and 2.", "--generate-skill", "--skills-dir", "taken/skills"),
        ("capture", "Add 1 and 2.", "-o", "taken/run.json"),
        ("analyze", "--task", "Add 1 and 2.", "-o", "taken/report.html"),
        ("analyze", "run.json", "--judge", "-o", "taken/report.html"),
    ],
    ids=" ".join,
)
def test_a_place_that_cannot_be_written_is_found_before_any_call(monkeypatch, arguments):
    Path("taken").write_text("a file, not a folder")
    Path("run.json").write_text('[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]')
    with served(monkeypatch) as server:
        ran = rto(*arguments)
    assert (ran.exit_code, "cannot write taken" in ran.stderr, server.bodies) == (2, True, [])


@pytest.mark.parametrize("command", [("optimize", "Add 1 and 2."), ("think", "shallow", "Add 1 and 2.")])
def test_so_is_a_data_folder_that_cannot_be_written(monkeypatch, command):
    Path("taken").write_text("a file, not a folder")
    monkeypatch.setenv("RTO_HOME", "taken/data")
    with served(monkeypatch) as server:
        ran = rto(*command)
    assert (ran.exit_code, "cannot write" in ran.stderr, server.bodies) == (2, True, [])


def test_an_empty_account_ends_an_optimisation_at_the_first_call(monkeypatch):
    with served(monkeypatch) as server:
        server.replies[:] = [Raw({"error": {"code": "insufficient_quota", "message": "No quota."}}, 429)] * 20
        ran = rto("optimize", "--suite", suite_file(), "-j", "1")
    assert (ran.exit_code, "balance" in ran.stderr, len(server.bodies)) == (3, True, 1)


def test_a_capture_that_got_no_reply_says_what_it_may_have_cost(monkeypatch):
    with served(monkeypatch) as server:
        server.replies[:] = [Say("Half of this", dropped=True)]
        ran = rto("capture", "Add 1 and 2.", "--max-tokens", "1000")
    assert "1 call, 1,014 tokens, $0.0100, including an estimate of 1,014 tokens and $0.0100" in ran.stderr


def test_a_search_counts_a_dropped_reply_and_marks_the_estimate(rto, monkeypatch):
    with ModelServer([Say("1. Add.", dropped=True), "1. Add.\nAnswer: 4\nConfidence: 0.9"]) as server:
        name_server(monkeypatch, server)
        monkeypatch.setenv("RTO_RETRIES", "1")
        result = json.loads(rto("think", "shallow", "2 + 2", "--json").stdout)
    [warning] = result["warnings"]
    assert f"2 calls, {result['stats']['tokens']:,} tokens" in warning and "including an estimate" in warning


def test_an_outside_agents_run_is_charged_at_the_projects_price(rto):
    Path(".env").write_text("RTO_PRICES=own=1000/1000")
    Path("mine.py").write_text(
        "from rto_mcp.core.trace import Trace, Usage\n"
        "def agent(prompt, task): return Trace(model='own', final_response='4', usage=Usage(input_tokens=1000))"
    )
    Path("a.txt").write_text(WEAK)
    Path("b.txt").write_text(GOOD)
    done = rto("compare", "a.txt", "b.txt", "--suite", suite_file(sums(2)), "--agent", "mine.py:agent", "--json")
    assert json.loads(done.stdout)["cost"]["dollars"] == 4
