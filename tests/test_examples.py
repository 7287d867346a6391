"""Each example, through each wire format, with nothing set but a vendor's key and address."""

import json
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner
from skills_ref import validate

from rto_mcp.cli import main
from tests.model_server import KEY, ModelServer, Say
from tests.optimizing import is_rewrite
from tests.wire_formats import conversation

EXAMPLES = Path(__file__).parents[1] / "examples"
VERDICT = json.dumps({"patterns": [{"type": "hallucination", "evidence": ["warm and sunny"], "turn_indices": [1]}]})
VENDORS = {"messages": ("ANTHROPIC", ""), "responses": ("OPENAI", "/v1"), "chat/completions": ("MINIMAX", "/v1")}


@pytest.fixture(params=VENDORS)
def server(request, monkeypatch):
    vendor, path = VENDORS[request.param]
    with ModelServer() as server:
        monkeypatch.setenv(f"{vendor}_BASE_URL", server.url + path)
        monkeypatch.setenv(f"{vendor}_API_KEY", KEY)
        yield server
    assert server.paths == [f"/v1/{request.param}"] * len(server.said), "a request was refused"


def test_the_basic_example(server, capsys):
    server.replies.append(Say("3 hours 25 minutes.", "Subtract the times."))
    runpy.run_path(str(EXAMPLES / "basic_capture.py"))
    assert "Subtract the times." in capsys.readouterr().out


def test_the_weather_example(server, capsys):
    calls = [("get_weather", {"city": city}) for city in ("Oslo", "Lisbon", "Tromsø")]
    server.replies += [Say(thinking="Ask for all three.", calls=calls), "Tromsø is warm and sunny.", VERDICT]
    trace = runpy.run_path(str(EXAMPLES / "weather_agent.py"))["trace"]
    assert [each.success for each in trace.tool_calls] == [True, True, False]
    assert "hallucination (review)" in capsys.readouterr().out


def test_the_example_tool_server(server):
    server.replies += [Say(thinking="Look.", calls=[("get_weather", {"city": "Oslo"})]), "Sleet."]
    ran = CliRunner().invoke(main, ["capture", "Weather in Oslo?", "--tools", str(EXAMPLES / "tools.json")])
    assert (ran.exit_code, "sleet" in conversation(server.bodies[1])[2][0]) == (0, True)


def test_the_research_example_goes_from_a_weak_prompt_to_a_skill(server, capsys):
    def researcher(body):
        prompt, task, results = conversation(body)
        if is_rewrite(task):
            return '{"optimized_prompt": "Read the full report before you answer, and cite its id."}'
        assert len(body["tools"]) == 7
        if not results:
            return Say(thinking="Search first.", calls=[("search", {"query": task})])
        if "full report" in prompt and len(results) == 1:
            return Say(calls=[("read_report", {"report_id": json.loads(results[0])[0]["id"]})])
        return str(results)

    server.replies += [researcher] * 200
    runpy.run_path(str(EXAMPLES / "research_agent.py"))
    folder = Path("generated_skills/archive-research")
    assert capsys.readouterr().out.startswith("improved: Read the full report")
    assert validate(folder) == []
    assert "- Read the full report" in (folder / "SKILL.md").read_text(encoding="utf-8")
    assert "should call the tool read_report" in (folder / "references/patterns_found.json").read_text(encoding="utf-8")
