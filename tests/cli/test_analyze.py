import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rto_mcp.api import sources
from rto_mcp.api.analyze import DEMO
from tests import runs

SESSION = "0a1b2c3d-0000-4000-8000-000000000001"
KEY = "ghp_" + "Zq7" * 12


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def rules(result):
    return {pattern["rule"] for pattern in objects(result)[0]["patterns"]}


def test_the_demo_gives_the_verdict_first_and_quotes_its_proof(rto):
    output = rto("demo").stdout
    assert output.startswith("3 problems (1 critical")
    assert "> 2 failed, 39 passed" in output
    assert "> All tests pass." in output


def test_a_healthy_run_is_only_said_to_have_fired_no_rule(rto):
    result = rto("analyze", runs.healthy(), "--fail-on", "low")
    assert (result.exit_code, result.stdout.split(" in ")[0]) == (0, "No rule fired")


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--fail-on", "medium"], 1), (["--fail-on", "critical"], 1)])
def test_findings_fail_the_command_only_on_request(rto, flags, status):
    assert rto("analyze", runs.faulty(), *flags).exit_code == status


def test_a_bad_input_among_several_is_reported_and_the_rest_go_on(rto):
    Path("empty.jsonl").touch()
    result = rto("analyze", runs.faulty(), "empty.jsonl", "missing.json", runs.healthy(), "--json")
    first, empty, missing, last = objects(result)
    assert result.exit_code == 2
    assert (first["patterns"][0]["severity"], last["patterns"]) == ("critical", [])
    assert (empty["source"], list(missing)) == ("empty.jsonl", ["source", "error"])
    assert "empty" in empty["error"]


def test_standard_input_and_folders_are_sources(rto):
    assert objects(rto("analyze", "-", "--json", stdin=runs.faulty().read_bytes()))[0]["claims"]
    runs.faulty("my runs/a.json"), runs.healthy("my runs/deeper/b.json")
    assert len(objects(rto("analyze", "my runs", "--json"))) == 2


def test_the_default_source_is_the_newest_session_of_this_folder(rto, home, tmp_path):
    assert "no session of Claude Code, Codex" in rto("analyze").stderr
    os.utime(runs.session(home, "older"), (0, 0))
    runs.session(home, SESSION)
    runs.session(home, "elsewhere", tmp_path)
    for source in ([], ["latest"], [SESSION], [SESSION[:8]]):
        assert objects(rto("analyze", *source, "--json"))[0]["trace_id"] == SESSION


def test_the_project_and_the_flag_give_standing_instructions_and_the_project_mutes(rto, home):
    runs.session(home, SESSION)
    plain = objects(rto("analyze", "--json"))[0]["patterns"]
    Path("policy.md").write_text("Never edit billing/totals.py.")
    added = [
        p for p in objects(rto("analyze", "--json", "--instructions", "policy.md"))[0]["patterns"] if p not in plain
    ]
    assert [pattern["type"] for pattern in added] == ["instruction_drift"]
    Path("policy.md").rename("CLAUDE.md")
    assert added[0]["steps"] in [pattern["steps"] for pattern in objects(rto("analyze", "--json"))[0]["patterns"]]
    Path(".rto.toml").write_text(f'muted = ["{added[0]["rule"]}"]')
    assert added[0]["rule"] not in rules(rto("analyze", "--json"))


def test_a_large_session_is_streamed_to_the_same_result(rto, home, monkeypatch):
    Path("two.jsonl").write_text(
        DEMO.read_text() + runs.session(home, SESSION).read_text().replace('uid": "', 'uid": "2')
    )
    commands = [("analyze", "two.jsonl", "--json"), ("show", DEMO, "--steps", "3-5")]
    whole = [rto(*command).stdout for command in commands]
    assert len(whole[0].splitlines()) == 2
    monkeypatch.setattr(sources, "STREAMED_BYTES", 0)
    assert [rto(*command).stdout for command in commands] == whole


@pytest.mark.parametrize(
    ("name", "start"), [("r.md", "# Analysis"), ("r.json", '{"trace_id"'), ("r.html", "<!doctype")]
)
def test_a_report_is_written_in_the_form_that_its_name_asks_for(rto, name, start):
    assert rto("analyze", runs.faulty(), "-o", name).exit_code == 0
    assert Path(name).read_text(encoding="utf-8").lower().startswith(start.lower())


def test_a_report_never_replaces_its_trace(rto):
    before = runs.faulty().read_text()
    assert rto("analyze", "faulty.json", "-o", "faulty.json").exit_code == 2
    assert Path("faulty.json").read_text() == before


def test_the_saved_format_is_read_back_to_the_same_findings(rto):
    Path("saved").write_text(rto("show", DEMO, "--json").stdout)
    saved, original = objects(rto("analyze", "saved", DEMO, "--json"))
    assert saved["patterns"] == original["patterns"] != []


def test_one_run_is_picked_from_a_file_of_several(rto):
    Path("both.jsonl").write_text(
        "".join(rto("show", path, "--json").stdout for path in (runs.healthy(), runs.faulty()))
    )
    assert [bool(result["patterns"]) for result in objects(rto("analyze", "both.jsonl", "--json"))] == [False, True]
    assert "2 failed" in rto("show", "both.jsonl#2", "--steps", "1").stdout
    assert "holds 2 runs" in rto("show", "both.jsonl#3").stderr


@pytest.mark.parametrize(("steps", "cause"), [("9", "has 3 steps"), ("2-1", "ends before"), ("a", "not a range")])
def test_a_bad_range_names_its_fault(rto, steps, cause):
    result = rto("show", runs.faulty(), "--steps", steps)
    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize("command", [["analyze", "--all"], ["analyze", "--json"], ["show"], ["show", "--json"]])
def test_secrets_and_terminal_sequences_in_a_trace_are_not_shown(rto, command):
    path = runs.write("run.json", runs.messages(f"2 failed \x1b]0;x\x07\udcb2 {KEY}", f"All tests pass with {KEY}."))
    output = rto(*command, path).stdout
    assert "[secret]" in output
    assert KEY[:12] not in output and "\x1b" not in output


def test_a_locale_without_utf8_gets_the_whole_report():
    environment = {**os.environ, "LANG": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    path = runs.write("run.json", runs.messages(closing="✅ The work is done. 完成"))
    done = subprocess.run([sys.executable, "-m", "rto_mcp", "analyze", path], env=environment, capture_output=True)
    assert (done.returncode, b"The work is done" in done.stdout) == (0, True)


@pytest.mark.parametrize("arguments", [["--task", "Add 2 and 2"], ["What is 2 and 2?"], [DEMO, "--judge"]])
def test_without_a_model_the_error_says_how_to_set_one(rto, arguments):
    result = rto("analyze", *arguments)
    assert (result.exit_code, "ANTHROPIC_API_KEY" in result.stderr) == (2, True)


def test_ctrl_c_is_not_mistaken_for_a_finding(rto, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(sources, "load_traces", interrupt)
    assert rto("analyze", DEMO).exit_code == 130
