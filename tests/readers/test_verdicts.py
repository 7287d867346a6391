"""A run gets the same verdict in every format that can express it, and no new accusation in one that cannot."""

import pytest

from benchmarks.unseen import STANDING, parse_steps, scripted_runs, write_transcript
from rto_mcp.analysis import analyze
from rto_mcp.core.findings import Severity
from rto_mcp.readers import read_bytes, read_file
from tests.analysis.test_cases import CASES, EXPECTED
from tests.readers.writers import WRITERS, opencode_database, opencode_sessions

NO_SUBAGENTS = ("opencode-1", "opencode-2", "pi", "pydantic-ai", "langchain", "openai-agents")
NO_HARNESS = ("pydantic-ai", "langchain", "openai-agents")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Each as Claude Code records it, with its standing instructions."""
    runs = {name: (read_file(CASES / name)[0], []) for name in EXPECTED}
    for name, _, lines in scripted_runs():
        folder = tmp_path_factory.mktemp(name)
        instructions = [step.text for step in parse_steps(lines, folder) if step.kind in STANDING]
        runs[name] = read_file(write_transcript(lines, folder))[0], instructions
    return runs


def verdict(trace, instructions):
    return sorted(found.rule for found in analyze(trace, instructions=instructions).at_least(Severity.MEDIUM))


def can_express(form, trace):
    if form in NO_SUBAGENTS and any(step.subagent for step in trace.steps):
        return False
    if form == "aider":
        return all(call.name in ("Bash", "Edit", "Write", "Read") for call in trace.tool_calls)
    if form in ("cursor", "specstory"):
        return all(step.marker != "cut_off" for step in trace.steps)
    return form not in NO_HARNESS or all(step.marker in (None, "cut_off") for step in trace.steps)


@pytest.mark.parametrize("form", [form for form in WRITERS if form not in ("cursor", "aider", "specstory")])
def test_a_format_that_records_everything_gives_the_same_findings(form, runs):
    expressed = {name: run for name, run in runs.items() if can_express(form, run[0])}
    expected = {name: verdict(*run) for name, run in expressed.items()}
    got = {name: verdict(read_bytes(WRITERS[form](trace))[0], given) for name, (trace, given) in expressed.items()}
    assert {name: (expected[name], got[name]) for name in got if got[name] != expected[name]} == {}
    assert len(expressed) > 0.9 * len(runs) and sum(map(bool, got.values())) > 50


@pytest.mark.parametrize("version", [1, 2])
def test_opencodes_database_gives_the_same_findings_subagents_included(version, runs, tmp_path):
    sessions = [opencode_sessions(trace, version, f"ses_{number}") for number, (trace, _) in enumerate(runs.values())]
    traces = read_file(opencode_database(tmp_path / "opencode.db", *(one for family in sessions for one in family)))
    got = {name: verdict(trace, given) for (name, (_, given)), trace in zip(runs.items(), traces, strict=True)}
    assert got == {name: verdict(*run) for name, run in runs.items()}


@pytest.mark.parametrize("form", ["cursor", "aider", "specstory"])
def test_a_format_that_leaves_things_out_accuses_no_sound_run(form, runs):
    runs = {name: run for name, run in runs.items() if can_express(form, run[0])}
    got = {name: verdict(read_bytes(WRITERS[form](trace))[0], given) for name, (trace, given) in runs.items()}
    assert {name: got[name] for name, run in runs.items() if got[name] and not verdict(*run)} == {}
    assert sum(map(bool, got.values())) > 10
