"""Recorded sessions, replayed through the guard event by event."""

import json

import pytest

from benchmarks.hook_events import agrees_with_batch, replay
from rto_mcp.analysis import analyze
from rto_mcp.api.hooks import Hooks
from rto_mcp.guard.journal import recent_decisions
from rto_mcp.readers import read_file

pytestmark = pytest.mark.verify


def test_each_case_with_a_fault_gets_its_intervention_and_no_other_case_gets_any(shared, tmp_path, monkeypatch):
    wrong = {}
    for name, types in json.loads((shared / "cases/expected.json").read_bytes()).items():
        monkeypatch.setenv("RTO_HOME", str(tmp_path / "data" / name))
        replies = [reply for *_, reply in replay(shared / "cases" / name, tmp_path / name, Hooks()) if reply]
        told = {rule for decision in recent_decisions() for rule in decision.rules}
        due = {each.rule for each in analyze(read_file(tmp_path / name)[0]).patterns if each.type in types}
        if not (told & due if types else not replies):
            wrong[name] = told
    assert wrong == {}


def test_on_every_prefix_the_guard_finds_what_the_batch_analysis_finds(shared, tmp_path):
    sources = [*shared.glob("cases/*.jsonl"), *shared.glob("claude-code/samples/transcripts/*.jsonl")]
    compared = 0
    for source in sources:
        hooks = Hooks()
        for lines, payload, _ in replay(source, tmp_path / source.name, hooks):
            if payload["hook_event_name"] == "PreToolUse":  # the batch analysis counts a call that has no result yet
                continue
            assert agrees_with_batch(hooks, payload), f"{source.name}:{lines}"
            compared += 1
    assert compared > 80
