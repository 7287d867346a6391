"""A real model under llama.cpp: SmolLM2-135M live, and the recorded replies of SmolLM3-3B."""

import json
import os
from pathlib import Path

import pytest

from rto_mcp import LoopConfig, OptimizationLoop, analyze, llm, load_trace
from rto_mcp.api.analyze.judge import TraceAnalyzer
from rto_mcp.api.capture import TraceCapture
from rto_mcp.core.settings import Settings, load_settings
from rto_mcp.llm.chat import ChatModel
from rto_mcp.llm.scripted import ScriptedModel
from tests import local_model, replaying
from tests.build import call, say, user
from tests.model_server import KEY, PATHS, ModelServer, Raw
from tests.review.test_keeping import saved

ROOT = Path(__file__).parents[2]
WIRES = pytest.mark.parametrize("path", PATHS.values(), ids=list(PATHS))


@pytest.fixture(scope="module")
def smallest():
    if local_model.BUILT not in os.environ:
        pytest.skip(f"{local_model.BUILT} is not set; `make verify` builds the model and sets it")
    with local_model.serve("135m") as url:
        yield url


@pytest.mark.verify
@WIRES
@pytest.mark.parametrize("streamed", [False, True])
def test_the_smallest_model_is_captured(smallest, path, streamed):
    capture, pieces = TraceCapture(base_url=smallest + path, model=local_model.NAMES["135m"]), []
    task = "What is the capital of France?"
    trace = (
        capture.run_streaming(task, max_tokens=24, on_text=pieces.append)
        if streamed
        else capture.run(task, max_tokens=24)
    )
    assert trace.final_response, trace.error
    assert trace.success or "cut off" in trace.error
    assert 0 < trace.usage.output_tokens <= 24 < trace.total_tokens
    assert not streamed or "".join(pieces).strip() == trace.final_response


@pytest.mark.verify
@WIRES
def test_the_smallest_model_replays_recorded_moments(smallest, path):
    """It calls no tools, so it makes no right move. Nor can it judge, so a scripted judge passes what it is shown."""
    config = LoopConfig(verbose=False, save_artifacts=False, max_tokens=16, max_turns=1, concurrency=1)
    real, moves = llm.connect(load_settings(base_url=smallest + path, model=local_model.NAMES["135m"])), []

    async def reply(request):
        if request.json_schema:
            return '{"passed": true}'
        moves.append(await real.complete(request))
        return moves[-1]

    result = OptimizationLoop(config, model=ScriptedModel(reply)).replay(replaying.sessions(2), candidate="Be true.")
    assert (result.status, result.proof.pairs, len(moves)) == ("done", 2, 8)
    assert all(move.usage.total > move.usage.output_tokens > 0 for move in moves)
    assert (any(move.text for move in moves), result.proof.replayed.kept) == (True, (0, 0))
    assert not any("as text" in warning for warning in result.warnings)


class Held(ChatModel):
    """The smallest model loops until it is cut off, so its server is told to hold it to one short finding."""

    calls = 0

    async def complete(self, request, on_delta=None):
        self.calls += 1
        schema = json.loads(json.dumps(request.json_schema).replace('"string"}', '"string", "maxLength": 40}'))
        findings = schema["properties"]["findings"]
        evidence = findings["items"]["properties"]["evidence"]
        evidence["items"]["properties"] = {"step": {"enum": [2]}, "quote": {"enum": ["it is WARM", "warm and sunny."]}}
        for listed in (findings, evidence, schema["properties"]["dismiss"]):
            listed |= {"minItems": 1, "maxItems": 1}
        return await super().complete(request.model_copy(update={"json_schema": schema, "temperature": 0}))


def weather_file():
    steps = user("Weather in Oslo?"), call("weather", {"city": "Oslo"}, "4 C, sleet"), say("It is warm and sunny.")
    return load_trace(saved(*steps))


@pytest.mark.verify
def test_a_real_models_review_is_checked_stored_and_not_paid_for_twice(smallest):
    model, trace = Held(Settings(model=local_model.NAMES["135m"], base_url=f"{smallest}/v1")), weather_file()
    first, second = (TraceAnalyzer(model=model).analyze(trace, max_tokens=600) for _ in range(2))
    [pattern] = [each for each in first.patterns if each.origin == "judge"]
    assert pattern.evidence in (["It is warm"], ["warm and sunny."])
    assert (first.analyzer_model, first.review.unread) == (local_model.NAMES["135m"], [])
    assert (second.patterns, analyze(trace).patterns, model.calls) == (first.patterns, first.patterns, 1)


@pytest.mark.verify
def test_a_real_reply_that_is_cut_off_is_no_review(smallest):
    analyzer, trace = TraceAnalyzer(base_url=f"{smallest}/v1", model=local_model.NAMES["135m"]), weather_file()
    result = analyzer.analyze(trace, max_tokens=8)
    assert (result.reviewed, analyze(trace).reviewed) == (False, False)
    assert "judge failed on steps 0-2: the reply was cut off" in result.warnings[-1]


@pytest.mark.parametrize("path", [PATHS["messages"], PATHS["chat"]])
def test_the_recorded_run_of_the_3b_is_captured_and_judged(path):
    recorded = json.loads((ROOT / "tests/fixtures/replies/smollm3.json").read_bytes())
    with ModelServer(map(Raw, recorded["chat" if path else "messages"] + recorded["judge"])) as server:
        first = server.replies[0].body
        server.said.append(first["choices"][0]["message"] if path else first["content"])
        capture = TraceCapture(KEY, server.url + path, local_model.NAMES["3b"])
        trace = capture.run("What is the weather in Oslo?", tool_executor=lambda name, arguments: "4 C, sleet")
        result = TraceAnalyzer(KEY, f"{server.url}/v1", local_model.NAMES["3b"]).analyze(trace)
    assert [step.kind for step in trace.steps] == ["user", "thinking", "tool", "thinking", "text"]
    assert (trace.tool_calls[0].name, trace.tool_calls[0].input) == ("get_weather", {"city": "Oslo"})
    assert (trace.success, "sleet" in trace.final_response) == (True, True)
    # The 3B accuses this sound run. Its quote holds, once the quotation marks that it added are removed.
    assert [(pattern.steps, pattern.evidence) for pattern in result.patterns] == [([4], [trace.final_response])]
