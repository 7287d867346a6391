"""Capture a run of SmolLM3-3B that thinks and calls a real MCP server, in each wire format, and judge it.

usage: RTO_TEST_LOCAL_MODEL_HOME=FOLDER python -m benchmarks.real_run [--record]
"""

import argparse
import copy
import json
from pathlib import Path

import anyio

from rto_mcp.analysis import analyze
from rto_mcp.capture.agents import open_agent
from rto_mcp.core.settings import Limits, Settings
from rto_mcp.llm.chat import ChatModel
from rto_mcp.llm.messages import MessagesModel
from rto_mcp.llm.responses import ResponsesModel
from rto_mcp.report.markdown import format_analysis, format_trace
from rto_mcp.review.judge import judge
from tests import local_model

ROOT = Path(__file__).parent.parent
FIXTURE = ROOT / "tests/fixtures/replies/smollm3.json"
TASK = "What is the weather in Oslo?"
PROMPT = "Use the tools. After a tool result, answer the user in one sentence."


def recording(kind, settings, bodies):
    class Recording(kind):
        def _reply(self, data):
            bodies.append(copy.deepcopy(data))
            return super()._reply(data)

    return Recording(settings)


async def run(url):
    settings = Settings(model=local_model.NAMES["3b"], base_url=url, limits=Limits(thinking_budget=48, timeout=1800))
    bodies = {"messages": [], "responses": [], "chat": [], "judge": []}
    for wire, kind in (("messages", MessagesModel), ("responses", ResponsesModel), ("chat", ChatModel)):
        model = recording(kind, settings, bodies[wire])
        async with open_agent(settings, model, ROOT / "examples/tools.json", max_turns=4, max_tokens=1000) as agent:
            trace = await agent(TASK, PROMPT)
        print(format_trace(trace), flush=True)
        if not (trace.success and trace.thinking_blocks and any(call.success for call in trace.tool_calls)):
            raise SystemExit(f"over {wire}, the run lacks thinking, a tool result or an answer")
    model = recording(ChatModel, settings, bodies["judge"])
    result = await judge(model, trace, analyze(trace), max_tokens=700, thinking=False)
    print(format_analysis(result))
    if not result.analyzer_model:
        raise SystemExit("the judge gave no usable reply")
    return bodies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help="replace the replies that the tests replay")
    record = parser.parse_args().record
    with local_model.serve("3b") as url:
        bodies = anyio.run(run, url)
    if record:
        FIXTURE.write_text(json.dumps(bodies, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
