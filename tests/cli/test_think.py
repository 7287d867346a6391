import json
import shlex
import sys

import pytest

from rto_mcp.llm.scripted import ScriptedModel


@pytest.fixture
def model_says(monkeypatch):
    def script(*replies):
        model = ScriptedModel(replies)
        monkeypatch.setenv("GROK_API_KEY", "xai-unused")
        monkeypatch.setattr("rto_mcp.llm.connect", lambda settings: model)
        return model

    return script


def test_help_mode_status_and_off(rto):
    assert all(word in rto("think").stdout for word in ("shallow", "exhaustive", "Thinking mode: off"))
    rto("think", "deep")
    assert all(words in rto("think", "status").stdout for words in ("mode: deep", "150 calls", "No search has run"))
    assert rto("think", "off").stdout == rto("think", "off").stdout
    assert "--no-auto-detect" in rto("think", "off").stdout
    assert json.loads(rto("think", "--no-auto-detect", "--json").stdout)["auto_detect"] is False


def test_with_no_model_the_error_says_what_to_set_and_the_mode_stays(rto):
    result = rto("think", "medium", "off by one")
    assert result.exit_code == 2 and "GROK_API_KEY" in result.stderr
    assert "mode: medium" in rto("think", "status").stdout


def test_a_solved_problem_counts_in_the_status(rto, model_says):
    model = model_says("1. Add.\nAnswer: 4\nConfidence: 0.9")
    assert "Confidence: 90%" in rto("think", "-", stdin="2 + 2").stdout
    assert "2 + 2" in model.requests[0].messages[0]
    assert "1 search (chain 1" in rto("think", "status").stdout


def test_a_check_command_verifies_and_its_output_guides_the_repair(rto, model_says):
    model = model_says('[{"answer": "5"}]', '[{"answer": "4"}]')
    check = shlex.join([sys.executable, "-S", "-c", "import sys; sys.exit(0 if input() == '4' else 'too high')"])
    result = json.loads(rto("think", "deep", "2 + 2", "--check", check, "--json").stdout)
    assert (result["answer"], result["verified"]) == ("4", True)
    assert "too high" in model.requests[1].messages[0]


def test_a_check_that_shows_only_validity_does_not_end_the_search(rto, model_says):
    model_says('[{"answer": "a"}]', "0.1", '[{"answer": "b"}]', "0.8")
    check = shlex.join([sys.executable, "-S", "-c", "pass"])
    result = json.loads(rto("think", "medium", "Design it", "--check", check, "--valid-only", "--json").stdout)
    assert (result["answer"], result["confidence"], result["check"], result["verified"]) == ("b", 0.8, "valid", False)
    assert "needs --check" in rto("think", "Design it", "--valid-only").stderr


def test_a_missing_check_command_costs_no_call(rto, model_says):
    model = model_says()
    assert rto("think", "2 + 2", "--check", "no-such-program").exit_code == 2
    assert not model.requests


def test_an_outage_or_a_search_with_no_answer_exits_with_3(rto, model_says):
    model_says()
    assert rto("think", "2 + 2").exit_code == 3
    model_says('["a step"]', "0.7", *['{"steps": ["and no answer"]}'] * 4)
    result = rto("think", "deep", "2 + 2", "--max-calls", "6")
    assert result.exit_code == 3 and "1. a step" in result.stdout


def test_complexity_prints_a_line_for_each_text(rto):
    lines = rto("complexity", "hi", "-", "", "--json", stdin="Design a job queue and compare the options.").stdout
    assert [json.loads(line)["level"] for line in lines.splitlines()] == ["none", "tot", "none"]
