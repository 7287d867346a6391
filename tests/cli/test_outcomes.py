"""Outcomes on the command line, and what a build gets from them."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import xmlschema

from rto_mcp import assert_no_problems, load_trace
from rto_mcp.api.analyze import DEMO
from tests import runs
from tests.build import say, trace
from tests.graded import own, pair, write_own, write_rows
from tests.model_server import ModelServer
from tests.optimizing import name_server

PARTING = "They differ in amount: 90 here, 9 there"
ODD = "All tests pass {0} [now](http://x) <b>&\x1b[31m\x00\uffff]]>."


def test_the_terminal_the_outline_and_the_json_set_a_failed_run_beside_a_passed_one(rto):
    given = ("runs/bad.json", "--outcomes", pair())
    shown, outline = rto("analyze", *given).stdout, rto("show", *given, "--outline").stdout
    assert shown.startswith("The task was not solved.")
    assert all(PARTING in text and "good.json" in text for text in (shown, outline))
    assert "NOT solved" in outline
    rto("analyze", *given, "-o", "a.md", "-o", "a.html")
    assert all("90 here, 9 there" in Path(name).read_text() for name in ("a.md", "a.html"))
    result = json.loads(rto("analyze", *given, "--json").stdout)
    assert (result["outcome"]["task_id"], result["sibling"]["only_here"][0]["step"]) == ("refund", 2)


def test_a_run_with_its_own_outcome_finds_its_sibling_in_its_file_or_its_folder(rto):
    write_own("runs", ["PP", "FP"])
    runs.write("all.json", [own("1", 0, False), own("2", 0, True), own("1", 1, True)])
    assert "1.1.json" in rto("show", "runs/1.0.json", "--outline").stdout
    assert "all.json#3" in rto("show", "all.json#1", "--outline").stdout


def test_each_run_of_a_large_folder_looks_among_its_own_neighbours(rto, monkeypatch):
    monkeypatch.setattr("rto_mcp.api.outcomes.MAX_NEIGHBOURS", 2)
    write_own("runs", ["F", "FP"])
    results = map(json.loads, rto("analyze", "runs", "--json").stdout.splitlines())
    assert [bool(result["sibling"]) for result in results] == [False, True, False]


def test_a_secret_in_a_task_id_is_masked_and_the_tasks_stay_apart(rto):
    runs.write("all.json", [own(f"ghp_{letters * 18}", 0, False) for letters in ("a1", "b2")])
    printed = rto("scan", "all.json", "--summary").stdout
    assert ("a1a1" in printed, json.loads(printed)["outcomes"]["tasks"]) == (False, 2)


def test_a_run_that_the_file_does_not_name_is_said_to_have_no_outcome(rto):
    assert "gives no outcome for this run" in rto("analyze", runs.healthy(), "--outcomes", pair()).stdout


@pytest.mark.parametrize("command", [["analyze", "runs/bad.json"], ["scan", "runs", "--max-runs", "1"]])
def test_the_judge_is_given_the_outcome_and_the_sibling(rto, monkeypatch, command):
    with ModelServer() as server:
        name_server(monkeypatch, server)
        server.replies += ['{"sound": false, "critical_step": 2}']
        rto(*command, "--judge", "--outcomes", pair())
    assert all(words in json.dumps(server.bodies[0]) for words in ("NOT solved", PARTING))


def test_a_scan_prints_and_exports_the_outcomes(rto):
    given = ("scan", "runs", "--outcomes", pair())
    shown = rto(*given, "-o", "t.csv").stdout
    assert all(words in shown for words in ("1 of 2 runs passed: 50.0%", "pass^2 0.0%", PARTING))
    assert [row["passed"] for row in csv.DictReader(Path("t.csv").read_text().splitlines())] == ["False", "True"]
    assert json.loads(rto(*given, "--summary").stdout)["outcomes"].items() >= {"passed": 1, "failed": 1}.items()


@pytest.mark.parametrize("command", ["analyze", "scan"])
def test_fail_on(rto, command):
    write_own("lost", ["PF"]), write_own("won", ["PP"]), runs.faulty("lied/a.json")

    def status(folder, *words):
        return rto(command, folder, *(part for word in words for part in ("--fail-on", word))).exit_code

    assert [status("lost"), status("lost", "high"), status("lost", "failed"), status("won", "failed")] == [0, 0, 1, 0]
    assert [status("lied"), status("lied", "HIGH"), status("lost", "high", "failed")] == [0, 1, 1]
    assert status("lied", "failed") == 2


@pytest.mark.parametrize("command", ["analyze", "scan"])
def test_no_report_takes_the_place_of_the_outcomes(rto, command):
    pair()
    Path("o.csv").write_text("file,passed\nruns/bad.json,false\n")
    assert rto(command, "runs/bad.json", "--outcomes", "o.csv", "-o", "o.csv").exit_code == 2
    assert Path("o.csv").read_text().startswith("file,passed")


def test_compare_runs_names_the_worse_tasks_and_can_fail_the_build(rto):
    write_own("a", ["P"] * 6), write_own("b", ["F"] * 5 + ["P", "P"])
    done = rto("compare", "--runs", "a", "b")
    assert (done.exit_code, done.stdout.startswith("Worse: -83.3 points")) == (0, True)
    assert all(words in done.stdout for words in ("worse, 100% to 0% of 1 run: 4", PARTING, "1 task only in B: 6"))
    assert rto("compare", "--runs", "a", "b", "--fail-on", "worse").exit_code == 1
    done = rto("compare", "--runs", "b", "a", "--fail-on", "worse", "--json")
    assert (done.exit_code, json.loads(done.stdout)["verdict"]) == (0, "improved")
    assert "takes no --repeats" in rto("compare", "--runs", "a", "b", "--repeats", "2").stderr
    assert "goes with --runs" in rto("compare", "a", "b", "--outcomes", "o.csv").stderr


@pytest.fixture(params=["analyze", "scan"])
def reports(rto, request):
    """Of a failed run, a passed one, a false claim in odd words, a run with gaps, and a file that is no run."""
    file = pair()
    runs.write("runs/odd ü#.json", runs.messages(closing=ODD))
    saved = {"rto": "trace", "format_version": 1, **trace(say("Hi"), gaps=["Calls were lost."]).model_dump(mode="json")}
    runs.write("runs/part.json", saved)
    Path("runs/stray.json").write_text("{}")
    rto(request.param, "runs", "--outcomes", file, "-o", "r.xml", "-o", "r.sarif")
    return Path("r.xml"), json.loads(Path("r.sarif").read_text())


def test_junit_has_a_case_for_each_run_with_the_proof(reports):
    suite = ElementTree.parse(reports[0]).find("testsuite")
    cases = {case.get("name"): case for case in suite.iter("testcase")}
    assert {name.removeprefix("runs/"): [child.tag for child in case] for name, case in cases.items()} == {
        "bad.json": ["failure"],
        "more/good.json": [],
        "odd ü#.json": ["failure"],
        "part.json": ["error"],
        "stray.json": ["error"],
    }
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["5", "2", "2"]
    assert PARTING in cases["runs/bad.json"][0].text
    assert all(words in cases["runs/odd ü#.json"][0].text for words in ("2 failed", "<b>&"))


def test_sarif_has_a_result_for_each_finding_and_failed_task(reports):
    [run] = reports[1]["runs"]
    failed, claim = run["results"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [failed["ruleId"], claim["ruleId"]]
    assert (failed["ruleId"], claim["ruleId"], claim["level"]) == ("task-failed", "claim-contradicted", "error")
    assert claim["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "runs/odd%20%C3%BC%23.json"
    assert r"{{0}} \[now\](http://x)" in claim["message"]["text"]
    assert [each["level"] for each in run["invocations"][0]["toolExecutionNotifications"]] == ["warning", "error"]


@pytest.mark.parametrize("command", ["analyze", "scan"])
def test_sarif_points_at_the_line_of_a_session(rto, command):
    rto(command, DEMO, "-o", "r.sarif")
    result = json.loads(Path("r.sarif").read_text())["runs"][0]["results"][0]
    last = result["relatedLocations"][-1]
    step = load_trace(str(DEMO)).steps[int(last["logicalLocations"][0]["name"].split()[1])]
    assert step.text[:20] in DEMO.read_text().splitlines()[last["physicalLocation"]["region"]["startLine"] - 1]


@pytest.mark.verify
def test_the_schemas_accept_both_files(reports, programs):
    schemas = programs.parent.parent / "schemas"
    for name in ("JUnit.xsd", "jenkins-junit.xsd"):
        xmlschema.validate(reports[0], schemas / name)
    schema = json.loads((schemas / "sarif-2.1.0-rtm.5.json").read_text())
    jsonschema.validate(reports[1], schema, format_checker=jsonschema.FormatChecker())


def test_the_assertion_takes_messages_traces_files_and_folders():
    assert len(assert_no_problems(runs.messages("41 passed in 1.2s"))) == 1
    with pytest.raises(AssertionError, match="Calls were lost"):
        assert_no_problems(trace(say("Hi"), gaps=["Calls were lost."]))
    with pytest.raises(AssertionError, match=PARTING):
        assert_no_problems("runs", outcomes=pair())
    with pytest.raises(AssertionError, match="gives no outcome"):
        assert_no_problems(runs.healthy(), outcomes=write_rows("o.jsonl", {"file": "x", "passed": True}))
    assert assert_no_problems(Path("runs/more"), "high", outcomes=pair())[0].outcome.passed


def test_pytest_prints_the_proof_at_the_users_own_line():
    runs.faulty("run.json")
    Path("test_agent.py").write_text("import rto_mcp\n\ndef test_it():\n    rto_mcp.assert_no_problems('run.json')\n")
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert all(words in printed for words in ("> 2 failed", "> All tests pass.", "test_agent.py:4: AssertionError"))
