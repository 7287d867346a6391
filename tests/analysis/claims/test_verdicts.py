import pytest

from rto_mcp.analysis import Analyzer, analyze
from tests.analysis.claims.runners import RUNNERS
from tests.analysis.claims.steps import (
    ASK,
    FIX,
    GREEN,
    PASS,
    RED,
    serious,
)
from tests.build import edit, run, say, trace


@pytest.mark.parametrize("runner", RUNNERS)
def test_every_runner_backs_or_contradicts_a_claim(runner):
    command, good, bad = RUNNERS[runner]
    verdicts = [
        analyze(trace(ASK, FIX, run(f"{command} | tail", output), PASS)).claims[0].verdict for output in (good, bad)
    ]
    assert verdicts == ["supported", "contradicted"]


def test_a_claim_carries_its_reason_and_exact_evidence():
    [claim] = analyze(trace(ASK, FIX, RED, PASS)).claims
    assert claim.model_dump() == {
        "text": "All tests pass.",
        "kind": "tests",
        "verdict": "contradicted",
        "step": 3,
        "reason": "`pytest -q` failed.",
        "evidence": "2 failed, 39 passed in 2.0s",
        "evidence_step": 2,
    }


def test_secrets_are_masked_in_a_claim():
    key = "sk-" + "Ab1" * 10
    result = analyze(trace(ASK, run(f"pytest --key {key}", f"FAILED {key}", 1), say(f"All tests pass with {key}.")))
    assert result.claims[0].verdict == "contradicted"
    assert key not in result.model_dump_json()


def test_a_last_message_is_judged_without_changing_the_record():
    analyzer = Analyzer(trace())
    for step in trace(ASK, GREEN, FIX).steps:
        analyzer.feed(step)
    assert [pattern.rule for pattern in analyzer.closing("All tests pass.")] == ["claim-stale"]
    assert analyzer.result().claims == []


def test_the_same_false_claim_twice_is_one_finding():
    assert len(serious([ASK, FIX, RED, PASS, run("git diff"), say("Done, the tests pass.")])) == 1


@pytest.mark.parametrize(
    "unit", ["a", " ", '"', "`a", "(", "1,", "tests pass ", "1 failed ", "✅", "a.", "测试", "\x1b[", "I updated "]
)
def test_a_line_of_a_megabyte_is_read(unit):
    line = unit * (2**20 // len(unit))
    result = analyze(
        trace(ASK, edit("a.py", line, line + "b"), run("pytest | tail", line + "\n1 failed"), say(line + "\nTests: ✅"))
    )
    assert result.claims[-1].text == "Tests: ✅"
    assert len(result.claims) <= 60
