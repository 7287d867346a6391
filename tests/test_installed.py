"""The product as a stranger gets it: built, installed outside the checkout, in a folder with a space in its name."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from mcp import Client, StdioServerParameters

from tests.conftest import ROOT

pytestmark = [pytest.mark.verify, pytest.mark.anyio]

# Read before the environment is scrubbed: how this machine reaches its package index.
INDEX_SETTINGS = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("PIP_", "UV_", "SSL_")) or name.upper().endswith(("_CA_BUNDLE", "_PROXY"))
}
PYTHONS = {"this": sys.executable, "newest": os.environ.get("RTO_TEST_NEWEST_PYTHON")}


def run(*command, **variables):
    done = subprocess.run(command, env=os.environ | INDEX_SETTINGS | variables, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    run("uv", "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def wheel_with_pip(python, folder):
    run(python, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", "--no-compile", wheel(folder))


def git_url_with_uv(python, folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run("uv", "tool", "install", "--python", python, f"git+{ROOT.as_uri()}", **places)


def test_the_wheel_holds_every_file_of_the_package_and_the_plugin(tmp_path):
    held = set(zipfile.ZipFile(wheel(tmp_path)).namelist())
    package = run("git", "-C", ROOT, "ls-files", "rto_mcp", "reasoning_trace_optimizer").splitlines()
    plugin = run("git", "-C", ROOT, "ls-files", "SKILL.md", "skills", ".claude-plugin").splitlines()
    assert {"rto_mcp/py.typed", *package, *(f"rto_mcp/plugin/{name}" for name in plugin)} <= held


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("install", [wheel_with_pip, git_url_with_uv])
async def test_the_demo_the_plugin_and_its_server_work(install, python, tmp_path, home):
    if not PYTHONS[python]:
        pytest.skip("RTO_TEST_NEWEST_PYTHON is not set")
    install(PYTHONS[python], tmp_path / "my tools")
    rto = tmp_path / "my tools/bin/rto"
    assert "All tests pass." in run(rto, "demo")
    run(rto, "install", "claude-code")
    manifest = json.loads(next(home.glob(".claude/skills/*/.claude-plugin/plugin.json")).read_text())
    server = StdioServerParameters(**manifest["mcpServers"]["rto"], env=dict(os.environ))
    assert server.command.startswith(str(tmp_path))
    async with Client(server) as client:
        result = await client.call_tool("analyze_trace", {"source": str(ROOT / "rto_mcp/api/analyze/demo.jsonl")})
    assert result.structured_content["patterns"]
