import json
from pathlib import Path

import pytest

from rto_mcp.api import stored
from rto_mcp.readers import read_file
from tests import runs
from tests.model_server import KEY, ModelServer, error
from tests.optimizing import name_server
from tests.weather import JUDGED, LOOKUP, REPORT, TASK, tools_file

CLEAN = '{"patterns": []}'


@pytest.fixture
def model(monkeypatch):
    with ModelServer() as server:
        name_server(monkeypatch, server)
        yield server


@pytest.mark.parametrize("given", [[TASK], ["--task", TASK]])
def test_a_task_is_captured_stored_and_judged(rto, model, given):
    model.replies += [LOOKUP, REPORT, JUDGED]
    done = rto("analyze", *given, "--tools", tools_file(), "--json", "--fail-on", "high")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["critical_step"], result["source"]) == (1, 3, result["trace_id"])
    assert [(each["origin"], each["evidence"]) for each in result["patterns"]] == [("judge", ["It is sunny"])]
    assert "dropped 1 finding" in result["warnings"][-1]
    assert "Look it up." in rto("show", result["trace_id"]).stdout


def test_a_file_is_sent_only_with_judge_and_a_mistyped_path_never(rto, model):
    model.replies += [CLEAN]
    assert [rto("analyze", name).exit_code for name in (runs.faulty(), "runs/missing.json")] == [0, 2]
    assert not model.bodies
    assert json.loads(rto("analyze", runs.faulty(), "--judge", "--json").stdout)["analyzer_model"] == "gpt-4o"


def test_a_failed_judge_leaves_the_rules_findings(rto, model):
    model.replies += [error(500, f"no access for {KEY}")]
    plain, judged = (json.loads(rto("analyze", runs.faulty(), "--json", *flag).stdout) for flag in ([], ["--judge"]))
    assert (judged["patterns"], judged["overall_score"]) == (plain["patterns"], plain["overall_score"])
    assert ("HTTP 500" in judged["warnings"][-1], KEY in judged["warnings"][-1]) == (True, False)


def test_a_task_that_the_model_fails_exits_with_3_and_the_rest_go_on(rto, model):
    model.replies += [error(500)]
    done = rto("analyze", TASK, runs.healthy(), "--json")
    failed, analysed = map(json.loads, done.stdout.splitlines())
    assert (done.exit_code, failed["source"], analysed["overall_score"]) == (3, TASK, 100)


def test_the_judge_with_no_model_lists_the_ways_to_set_one(rto):
    done = rto("analyze", runs.faulty(), "--judge")
    assert (done.exit_code, "RTO_PROVIDER" in done.stderr) == (2, True)


def test_the_judge_is_given_the_instructions_and_reports_no_type_that_the_project_muted(rto, model):
    Path(".rto.toml").write_text('muted = ["hallucination"]')
    Path("rules.md").write_text("Give temperatures in Celsius.")
    model.replies += [LOOKUP, REPORT, JUDGED]
    done = rto("analyze", TASK, "--tools", tools_file(), "--instructions", "rules.md", "--json")
    assert json.loads(done.stdout)["patterns"] == []
    assert "in Celsius" in json.dumps(model.bodies[-1])


def test_each_finished_turn_is_on_disk_before_the_next_and_the_draft_goes_at_the_end(rto, model):
    drafts = []

    def second_turn(body):
        drafts.extend(read_file(path)[0] for path in stored.trace_files())
        return REPORT

    model.replies += [LOOKUP, second_turn]
    run = json.loads(rto("capture", TASK, "--tools", tools_file(), "--json").stdout)
    assert [[step.kind for step in draft.steps] for draft in drafts] == [["user", "thinking", "tool"]]
    assert [path.stem for path in stored.trace_files()] == [run["session_id"]]


@pytest.mark.parametrize(("name", "text"), [("tools.json", "[%s]"), (".rto.toml", "muted = %s")])
def test_a_number_too_long_to_read_is_bad_input(rto, model, name, text):
    model.replies += [REPORT]
    Path("tools.json").write_text("[]")
    Path(name).write_text(text % ("9" * 5000))
    done = rto("analyze", TASK, "--tools", "tools.json")
    assert (done.exit_code, "is not valid" in done.stderr) == (2, True)
