"""Run an agent with tools, one of which can fail, and diagnose the run. Set a model first (docs/models.md)."""

import json

from rto_mcp import TraceAnalyzer, TraceCapture
from rto_mcp.report.markdown import format_analysis

WEATHER = {"oslo": {"celsius": 4, "sky": "sleet"}, "lisbon": {"celsius": 19, "sky": "sunny"}}
TOOLS = [
    {
        "name": "get_weather",
        "description": "The current weather in a city.",
        "input_schema": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    }
]


def execute(name: str, arguments: dict) -> str:
    city = arguments["city"]
    if city.lower() not in WEATHER:
        raise LookupError(f"no station in {city}")
    return json.dumps(WEATHER[city.lower()])


trace = TraceCapture().run_streaming(
    "Which is warmest now: Oslo, Lisbon or Tromsø?",
    system_prompt="Use the tools, and say so if one fails.",
    tools=TOOLS,
    tool_executor=execute,
    on_text=lambda text: print(text, end="", flush=True),
    on_tool_call=lambda name, arguments: print(f"{name}({arguments})"),
)
print("\n")
print(format_analysis(TraceAnalyzer().analyze(trace)))
if not trace.success:
    raise SystemExit(trace.error)
