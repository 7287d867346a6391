"""A real model under llama.cpp: SmolLM2-135M live, and the recorded replies of SmolLM3-3B."""

import json
import os
from pathlib import Path

import pytest

from rto_mcp.api.analyze.judge import TraceAnalyzer
from rto_mcp.api.capture import TraceCapture
from tests import local_model
from tests.model_server import KEY, ModelServer, Raw

ROOT = Path(__file__).parents[2]
WIRES = pytest.mark.parametrize("path", ["", "/v1"], ids=["messages", "chat"])


@pytest.fixture(scope="module")
def smallest(shared):
    if local_model.BUILT not in os.environ:
        pytest.skip(f"{local_model.BUILT} is not set; `make verify` builds the model and sets it")
    with local_model.serve(shared, "135m") as url:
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
def test_a_model_too_weak_to_judge_proves_its_findings_or_is_reported(smallest):
    connection = {"base_url": f"{smallest}/v1", "model": local_model.NAMES["135m"]}
    trace = TraceCapture(**connection).run("Name a colour.", max_tokens=12)
    result = TraceAnalyzer(**connection).analyze(trace, max_tokens=40)
    assert result.analyzer_model or "the reply" in result.warnings[-1]
    texts = [text for step in trace.steps for text in step.texts()]
    assert all(any(quote in text for text in texts) for pattern in result.patterns for quote in pattern.evidence)
    assert result.patterns or result.overall_score == 100


@WIRES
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
