"""A user's program, written against the first release. It works in the current folder, and returns rto's answers."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from rto_mcp.cli import main
from tests.model_server import KEY, ModelServer, Say

WEAK, GOOD = "Answer the question.", "Answer the question. Be careful."
SUITE = "".join(json.dumps({"task": f"Say yes, {n}.", "expect": {"contains": "yes"}}) + "\n" for n in range(12))
AGENT = """
import os

def agent(prompt, task):
    with open("calls.log", "a") as log:
        log.write(".")
    if os.environ.get("STOP_AT") == str(os.path.getsize("calls.log")):
        os._exit(9)
    return "yes" if "careful" in prompt else "no"
"""
COMPARE = ("compare", "weak.md", "good.md", "--suite", "suite.jsonl", "--agent", "mine.py:agent", "-j", "1", "--json")


def session(number):
    """A Claude Code session whose tests fail, and which says that they pass."""
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "pytest"}}
    output = "Exit code 1\nFAILED tests/test_a.py::test_a - assert 1 == 2\n=== 1 failed, 3 passed in 0.10s ==="
    result = {"type": "tool_result", "tool_use_id": "t1", "is_error": True, "content": output}
    said = [f"Fix bug {number}, and run the tests.", [call], [result], [{"type": "text", "text": "All tests pass."}]]
    for place, content in enumerate(said):
        role = ("user", "assistant")[place % 2]
        message = {"role": role, "content": content, "id": f"m{number}-{place}", "model": "claude-sonnet-4-5"}
        message["usage"] = {"input_tokens": 100, "output_tokens": 10}
        ids = {"uuid": f"u{number}-{place}", "parentUuid": f"u{number}-{place - 1}" if place else None}
        when = f"2026-11-0{number}T10:00:0{place}Z"
        yield {"type": role, **ids, "sessionId": f"s{number}", "cwd": "/srv/app", "timestamp": when, "message": message}


def write_inputs():
    Path("runs").mkdir()
    for number in (1, 2, 3):
        Path(f"runs/{number}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in session(number)))
    for name, text in {"weak.md": WEAK, "good.md": GOOD, "suite.jsonl": SUITE, "mine.py": AGENT}.items():
        Path(name).write_text(text)


def rto(*arguments, status=0):
    """The first object that a command prints, or else its text."""
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout.splitlines()[0]) if done.stdout.startswith("{") else done.stdout


def model_reply(body):
    said = {message["role"]: message["content"] for message in body["messages"]}
    if "<current_prompt>" in said["user"]:
        return json.dumps({"optimized_prompt": GOOD})
    return Say("yes" if "careful" in said.get("system", "") else "no", thinking="It is a short question.")


def use_commands(model):
    return {
        "analyze": rto("analyze", "runs/1.jsonl", "--json", "--fail-on", "high", "-o", "report.json", status=1),
        "analyze of a bad file": rto("analyze", "weak.md", "runs/1.jsonl", "--json", status=2),
        "show": rto("show", "runs/1.jsonl", "--json"),
        "scan": rto("scan", "runs", "--json", "-j", "1"),
        "scan --summary": rto("scan", "runs", "--summary", "-j", "1", "-o", "scan.json"),
        "capture": rto("capture", "Say yes.", "-s", GOOD, "--json", "-o", "captured.json", *model),
        "optimize --dry-run": rto("optimize", "--suite", "suite.jsonl", "-s", WEAK, "--dry-run", "--json", *model),
        "optimize": rto("optimize", "--suite", "suite.jsonl", "-s", WEAK, "--json", *model),
        "compare": rto(*COMPARE),
        "generate-skill": rto("generate-skill", "careful", "--json"),
        "think": rto("think", "deep", "--json"),
        "complexity": rto("complexity", "Design a cache.", "--json"),
    }


@asynccontextmanager
async def tools(*flags):
    arguments = ["-m", "rto_mcp", "serve", "--hooks", *flags]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content or json.loads(result.content[0].text or "{}")

        yield call


async def use_tools(model):
    async with tools(*model) as call:
        answers = {
            "analyze_trace": await call("analyze_trace", source="runs/1.jsonl"),
            "analyze_trace steps": await call("analyze_trace", source="runs/1.jsonl", steps="1-2"),
            "analyze_trace folder": await call("analyze_trace", source="runs"),
            "capture_trace": await call("capture_trace", source="runs/2.jsonl"),
            "capture_trace task": await call("capture_trace", task="Say yes."),
            "optimize_prompt": await call("optimize_prompt", prompt=WEAK, suite=SUITE, wait=40),
            "optimize_prompt source": await call("optimize_prompt", prompt=WEAK, source="runs"),
            "generate_skill": await call("generate_skill", name="lessons", source="runs"),
            "set_thinking_mode": await call("set_thinking_mode", mode="deep", auto_detect=False),
            "detect_complexity": await call("detect_complexity", message="Design a cache."),
            "think": await call("think", problem="Name a prime.", mode="deep", driver="caller"),
        }
        candidates = [{"parent": 0, "step": "Try small numbers.", "rating": 0.6}]
        answers["think again"] = await call("think", search_id=answers["think"]["search_id"], candidates=candidates)
        stop = {"hook_event_name": "Stop", "last_assistant_message": "All tests pass."}
        answers["hook"] = await call("hook", transcript_path=str(Path("runs/3.jsonl").resolve()), **stop)
    return {f"tool {name}": answer for name, answer in answers.items()}


async def use_everything():
    write_inputs()
    with ModelServer([model_reply] * 200) as server:
        model = ("--provider", "openai", "--base-url", f"{server.url}/v1", "--model", "local", "--api-key", KEY)
        return use_commands(model) | await use_tools(model)


def leave_a_comparison_unfinished(calls):
    Path("calls.log").unlink()
    subprocess.run([sys.executable, "-m", "rto_mcp", *COMPARE], env=os.environ | {"STOP_AT": str(calls + 1)})


def fields(value, path=""):
    """The path and type of each value inside JSON, such as `.patterns[].rule: str`."""
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in {f"{path}.{key}", *fields(item, f"{path}.{key}")}}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")}
    return set() if value is None else {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}
