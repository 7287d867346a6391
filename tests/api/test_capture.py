"""Capture and the judge as users reach them: the classes, the command, the examples and the earlier package name."""

import json
import signal
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import mcp
import pytest
from click.testing import CliRunner

from reasoning_trace_optimizer.analyzer import TraceAnalyzer, format_analysis_report
from reasoning_trace_optimizer.capture import TraceCapture, format_trace_for_display
from reasoning_trace_optimizer.cli import main
from reasoning_trace_optimizer.models import PatternType, ReasoningTrace, ThinkingBlock
from rto_mcp.api.sources import load_trace
from rto_mcp.api.stored import trace_files
from rto_mcp.core.errors import InputError
from rto_mcp.llm.scripted import ScriptedModel, call
from tests.model_server import KEY, ModelServer, Say, error

EXAMPLES = Path(__file__).parents[2] / "examples"
TOOLS = [{"name": "get_weather", "description": "Weather", "input_schema": {"type": "object"}}]
LOOK = Say(thinking="I should look it up.", calls=[("get_weather", {"city": "Oslo"})])
VERDICT = json.dumps({"patterns": [{"type": "hallucination", "evidence": ["warm and sunny"], "turn_indices": [1]}]})


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        yield server


def rto(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_a_program_for_the_earlier_package_runs_with_positional_arguments():
    with ModelServer([LOOK, "It is warm and sunny.", VERDICT, VERDICT]) as server:
        connection = (KEY, f"{server.url}/anthropic", "MiniMax-M2.1")
        trace = TraceCapture(*connection).run("Weather?", "Be brief.", TOOLS, lambda name, _: "4 C", 5, 1000)
        analysis = TraceAnalyzer(*connection).analyze(trace, 2000)
        score = TraceAnalyzer(*connection).quick_score(trace)
        assert (type(score), score, analysis.overall_score) == (float, 85, 85)
    assert (trace.get_thinking_at_turn(0).content, trace.total_tokens) == ("I should look it up.", 70)
    assert (analysis.trace_id, analysis.patterns[0].type) == (trace.session_id, PatternType.HALLUCINATION)
    assert "4 C" in format_trace_for_display(trace)
    assert "warm and sunny" in format_analysis_report(analysis)


def test_the_earlier_name_is_a_lazy_alias():
    code = (
        "import sys, reasoning_trace_optimizer as old, rto_mcp as new; assert 'pydantic' not in sys.modules;"
        "from reasoning_trace_optimizer import *; assert TraceCapture is new.TraceCapture is old.capture.TraceCapture"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_streaming_calls_back_as_the_run_goes(server):
    server.replies += [LOOK, Say("It is", stop="max_tokens")]
    seen = []
    callbacks = [
        lambda *words, kind=kind: seen.append((kind, *words)) for kind in ("thinking", "text", "call", "error")
    ]
    trace = TraceCapture().run_streaming("Weather?", "", TOOLS, lambda *_: "4 C", 5, 1000, *callbacks)
    assert seen == [
        ("thinking", "I should look it up."),
        ("call", "get_weather", {"city": "Oslo"}),
        ("text", "It is"),
        ("error", trace.error),
    ]


def test_an_outage_gives_a_failed_trace_that_holds_no_key(server):
    server.replies += [LOOK, error(400, f"bad {KEY}")]
    trace = TraceCapture().run("Weather?", tools=TOOLS, tool_executor=lambda *_: f"env: {KEY}")
    assert (trace.success, trace.tool_calls[0].result) == (False, "env: [secret]")
    assert KEY not in trace.model_dump_json()


def test_ctrl_c_in_a_tool_keeps_the_run_so_far():
    def interrupted(name, arguments):
        raise KeyboardInterrupt

    capture = TraceCapture(model=ScriptedModel([call("get_weather")]))
    with pytest.raises(KeyboardInterrupt) as raised:
        capture.run("Weather?", tools=TOOLS, tool_executor=interrupted)
    stored = load_trace(raised.value.__notes__[0].split()[-1])
    assert stored.tool_calls[0].fault == capture.last_trace.tool_calls[0].fault == "interrupted"


def test_inline_tools_may_use_what_belongs_to_the_calling_thread():
    database = sqlite3.connect(":memory:")
    capture = TraceCapture(model=ScriptedModel([call("query"), "Done."]))
    capture.inline_tools = True
    trace = capture.run("Count", tool_executor=lambda *_: str(database.execute("select 7").fetchone()[0]))
    database.close()
    assert trace.tool_calls[0].result == "7"


def test_with_no_model_the_analyzer_uses_the_rules_and_capture_says_how_to_set_one():
    built = ReasoningTrace("id", "Task", "Prompt", [ThinkingBlock("Hmm.", 0)])
    assert [(each.overall_score, each.warnings) for each in TraceAnalyzer().analyze_batch([built])] == [(100, [])]
    with pytest.raises(InputError, match="RTO_PROVIDER"):
        TraceCapture().run("Weather?")


def test_an_answer_given_only_as_final_response_is_judged(server):
    server.replies.append(VERDICT)
    built = ReasoningTrace("id", "Weather?", "", [ThinkingBlock("Guess.", 0)], final_response="It is warm and sunny.")
    assert [pattern.evidence for pattern in TraceAnalyzer().analyze(built).patterns] == [["warm and sunny"]]


def test_a_key_in_the_environment_does_not_send_a_recorded_session(server):
    server.replies.append('{"patterns": []}')
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    Path("run.json").write_text(json.dumps(messages), encoding="utf-8")
    assert rto("analyze", "run.json").exit_code == 0
    assert "judge=True" in TraceAnalyzer().analyze(load_trace("run.json")).warnings[-1]
    assert not server.bodies
    assert TraceAnalyzer(judge=True).analyze(load_trace("run.json")).analyzer_model == "claude-sonnet-5-6"


def test_minimax_needs_only_a_key_and_a_base_url_in_dotenv():
    with ModelServer([LOOK, "Sleet."]) as server:
        dotenv = f"ANTHROPIC_API_KEY={KEY}\nANTHROPIC_BASE_URL={server.url}/minimax/anthropic\n"
        Path(".env").write_text(dotenv, encoding="utf-8")
        Path("tools.json").write_text(json.dumps([TOOLS[0] | {"result": "4 C"}]), encoding="utf-8")
        ran = rto("capture", "Weather?", "-s", "Be brief.", "--tools", "tools.json", "--json", "-o", "run.json")
    printed = json.loads(ran.stdout)
    assert (ran.exit_code, printed["model"], printed["success"]) == (0, "MiniMax-M3", True)
    assert load_trace(printed["session_id"]).steps == load_trace("run.json").steps
    assert "70 tokens, $0.0000" in ran.stderr


def test_the_command_exits_3_on_an_outage_and_keeps_the_run(server):
    server.replies += [LOOK, *[error(529)] * 4]
    ran = rto("capture", "Weather?")
    assert (ran.exit_code, "I should look it up." in ran.stdout) == (3, True)
    assert load_trace(ran.stderr.split()[-1]).steps[-1].marker == "api_error"


def test_the_command_exits_2_with_no_model_and_stores_nothing():
    ran = rto("capture", "Weather?")
    assert (ran.exit_code, "no model is set" in ran.stderr, trace_files()) == (2, True, [])


def test_ctrl_c_at_the_command_line_keeps_the_run_so_far():
    released = threading.Event()

    def interrupt(body):
        process.send_signal(signal.SIGINT)
        released.wait(60)
        return "Too late."

    with ModelServer([LOOK, interrupt]) as server:
        command = [sys.executable, "-m", "rto_mcp", "capture", "Weather?", "--json", "--base-url", f"{server.url}/v1"]
        process = subprocess.Popen(
            [*command, "--api-key", KEY],
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        printed = json.loads(process.communicate(timeout=60)[0])
        released.set()
    assert process.returncode != 0
    assert [step.kind for step in load_trace(printed["session_id"]).steps] == ["user", "thinking", "tool", "marker"]


@pytest.mark.verify
@pytest.mark.anyio
async def test_over_real_stdio_a_tool_server_that_prints_and_reads_stdin_does_not_disturb_the_protocol():
    noisy = {"command": sys.executable, "args": [str(EXAMPLES.parent / "tests/capture/noisy_server.py")]}
    Path("tools.json").write_text(json.dumps({"mcpServers": {"noisy": noisy}}), encoding="utf-8")
    strays = []

    async def note(message):
        strays.append(message)

    with ModelServer([Say(calls=[("env_read", {})]), "Done."]) as server:
        arguments = ["-m", "rto_mcp", "serve", "--tools", "tools.json"]
        env = {"RTO_BASE_URL": f"{server.url}/v1", "RTO_API_KEY": KEY}
        process = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=env)
        async with mcp.Client(process, message_handler=note) as client:
            result = await client.call_tool("capture_trace", {"task": "Go", "toolset": "noisy"})
    assert load_trace(result.structured_content["trace_id"]).tool_calls[0].result == "unset"
    assert not any(isinstance(message, Exception) for message in strays)
