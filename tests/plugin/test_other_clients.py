"""The server inside other real clients, with no network but loopback."""

import json

import pytest

from tests import runs
from tests.rig import PORT, Rig, script, text, tool

pytestmark = pytest.mark.verify

TOOLS = {
    "analyze_trace",
    "capture_trace",
    "detect_complexity",
    "generate_skill",
    "optimize_prompt",
    "set_thinking_mode",
    "think",
}
SCENARIOS = (
    "server-initialize ping tools-list resources-list prompts-list server-sse-multiple-streams dns-rebinding-protection"
)
CONFORMANCE = """
rto serve --http --port 8000 >&2 &
until python -c 'import socket; socket.create_connection(("127.0.0.1", 8000))' 2>/dev/null; do sleep 0.3; done
for scenario; do
    conformance server --url http://127.0.0.1:8000/mcp --scenario "$scenario" >&2 && echo "$scenario"
done
kill $!
"""


@pytest.fixture
def rig(tmp_path, programs):
    return Rig(tmp_path / "a user", programs=programs)


def test_codex_lists_the_tools_and_the_skill(rig):
    rig.run("rto", "install", "codex")
    servers = rig.ask_codex("mcpServerStatus/list")["data"]
    assert {server["name"]: set(server["tools"]) for server in servers} == {"rto": TOOLS | {"hook"}}
    assert "/hooks in it" in rig.run("rto", "doctor").stdout
    rig.trust_codex_hooks()
    assert "/hooks in it" not in rig.run("rto", "doctor").stdout
    assert "reasoning-trace-optimizer" in rig.run("codex", "debug", "prompt-input", "Hello").stdout


def test_gemini_cli_offers_the_tools_and_the_skill_to_its_model(rig):
    (rig.home / ".gemini").mkdir()
    (rig.home / ".gemini/settings.json").write_text(
        '// mine\n{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
    )
    rig.run("rto", "install", "gemini")
    rig.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{PORT}"}
    rig.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    rig.run("gemini", "--model", "gemini-2.5-flash", "--yolo", "-p", "Hello")
    request = rig.requests(":streamGenerateContent")[0]
    offered = {function["name"] for function in request["tools"][0]["functionDeclarations"]}
    assert offered >= {f"mcp_rto_{name}" for name in TOOLS}
    assert "reasoning-trace-optimizer" in json.dumps(request)


@pytest.mark.parametrize(
    ("client", "flags", "reaches"), [("codex", (), True), ("gemini", (), False), ("gemini", ("--save-key",), True)]
)
def test_the_server_gets_the_exported_key_as_doctor_says_and_the_client_never_stores_it(rig, client, flags, reaches):
    rig.env["ANTHROPIC_API_KEY"] = key = "exported-for-this-test"
    rig.run("rto", "install", client, *flags)
    agent = [{"when": "Name a colour", "replies": [text("Teal.")]}]
    if client == "codex":
        call = script('text(await tools.mcp__rto__capture_trace({task: "Name a colour"}))')
        allowed = '--config=mcp_servers.rto.default_tools_approval_mode="approve"'
        rig.codex(allowed, "--config=mcp_servers.rto.required=true", "Go", replies=[call, text("Done.")], queues=agent)
    else:
        call = tool("mcp_rto_capture_trace", task="Name a colour")
        rig.gemini("-p", "Go", replies=[call, text("Done.")], queues=agent)
    assert ("Teal." if reaches else "no model is set") in rig.sent()
    assert ("with the model claude-sonnet-5-6" if reaches else "--save-key") in rig.run("rto", "doctor").stdout
    rig.run(client, "mcp", "add", *(("other", "--", "true") if client == "codex" else ("-s", "user", "other", "true")))
    stored = [path for path in (rig.home / f".{client}").rglob("*") if path.is_file()]
    assert not [path for path in stored if key.encode() in path.read_bytes()]


def test_every_tool_works_through_the_inspector(rig):
    def call(name, /, **arguments):
        pairs = [f"--tool-arg={key}={value}" for key, value in arguments.items()]
        method = ["--method", "tools/call", "--tool-name", name, *pairs]
        result = rig.run("mcp-inspector", "--cli", "rto", "serve", *method)
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)["structuredContent"]

    trace_id = call("capture_trace", messages=json.dumps(runs.messages()))["trace_id"]
    assert call("analyze_trace", source=trace_id)["patterns"]
    assert call("optimize_prompt", prompt="You fix bugs.", source=trace_id)["edits"]
    call("generate_skill", name="careful-claims", source=trace_id)
    assert list(rig.project.rglob("careful-claims/SKILL.md"))
    assert call("detect_complexity", message="What is 2 + 2?")["level"]
    assert call("set_thinking_mode", mode="deep")["mode"] == "deep"
    assert call("think", problem="Make 24 from 4, 7, 8 and 8.", constraints='["Use each once"]')["search_id"]


def test_the_conformance_scenarios_pass(rig):
    result = rig.run("sh", "-c", CONFORMANCE, "sh", *SCENARIOS.split())
    assert result.stdout.split() == SCENARIOS.split(), result.stderr
