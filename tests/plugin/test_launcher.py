"""The launcher, with a stand-in for uv that logs its calls and can be held up or made to fail."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

from rto_mcp import __version__
from tests.conftest import ROOT

DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
UV = """#!/bin/sh
echo "uv noise"; cat >/dev/null
printf '%s\\n' "$*" >>"$HOME/uv.log"
for last; do :; done
case $1 in
    venv) mkdir -p "$last/bin"; cp "$HOME/python" "$last/bin/python" ;;
    pip) [ ! -p "$HOME/gate" ] || cat "$HOME/gate"; [ ! -e "$HOME/offline" ] || { echo "no network" >&2; exit 1; } ;;
esac
"""


@pytest.fixture
def plugin(tmp_path):
    """Of a version that is not installed, and with a server that only echoes."""
    plugin = tmp_path / "the plugin"
    shutil.copytree(ROOT / ".claude-plugin", plugin / ".claude-plugin")
    (plugin / ".claude-plugin/plugin.json").write_text('{"version": "99"}')
    shutil.copy(ROOT / "pyproject.toml", plugin)
    (plugin / "rto_mcp").mkdir()
    (plugin / "rto_mcp/__init__.py").touch()
    (plugin / "rto_mcp/__main__.py").write_text("import sys; print(*sys.argv[1:], sys.stdin.read())")
    return plugin


@pytest.fixture
def launch(plugin, tmp_path, home):
    for name, script in {"uv": UV, "python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'}.items():
        (home / name).write_text(script)
        (home / name).chmod(0o755)
    env = {**os.environ, "PATH": f"{home}:/usr/bin:/bin", "CLAUDE_PLUGIN_DATA": str(tmp_path / "its data")}
    env["PIP_NO_INDEX"] = "1"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-I", plugin / ".claude-plugin/launch.py", "serve"]
    return lambda: subprocess.Popen(command, env=env, text=True, start_new_session=True, **pipes)


def builds(home):
    return [line for line in (home / "uv.log").read_text().splitlines() if line.startswith("pip install")]


def test_the_first_start_installs_the_dependencies_and_leaves_stdio_to_the_server(launch, home):
    Path("rto_mcp.py").write_text("raise SystemExit('a module of the project was run')")
    assert launch().communicate("hello")[0] == "serve hello\n"
    assert launch().communicate("again") == ("serve again\n", "")
    (build,) = builds(home)
    assert build.endswith(" ".join(DEPENDENCIES))


def make_environment(folder, version="99", without=""):
    """One in which rto and its dependencies count as installed."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for name in {"rto_mcp", *(re.match(r"[\w.-]+", each)[0].replace("-", "_") for each in DEPENDENCIES)} - {without}:
        (packages / f"{name}-{version}.dist-info").mkdir()
        (packages / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


@pytest.mark.parametrize(("state", "built"), [({}, False), ({"version": "98"}, True), ({"without": "click"}, True)])
def test_the_checkouts_environment_is_used_unless_it_is_out_of_date(launch, plugin, home, state, built):
    make_environment(plugin / ".venv", **state)
    assert launch().communicate("hi")[0] == "serve hi\n"
    assert (home / "uv.log").exists() == built


def test_the_environment_of_an_rto_on_path_is_used_and_the_projects_is_not(launch, home):
    make_environment(home / "tool")
    make_environment(Path(".venv").absolute())
    (home / "tool/bin/rto").touch(0o755)
    (home / "rto").symlink_to(home / "tool/bin/rto")
    assert launch().communicate("hi") == ("serve hi\n", "")
    (home / "rto").unlink()
    assert "building" in launch().communicate("hi")[1]


def test_two_launchers_at_once_share_one_build(launch, home):
    os.mkfifo(home / "gate")
    launchers = [launch(), launch()]
    assert all("building" in launcher.stderr.readline() for launcher in launchers)
    (home / "gate").write_text("")
    assert [launcher.communicate("hi")[0] for launcher in launchers] == ["serve hi\n"] * 2
    assert len(builds(home)) == 1


def test_a_slow_build_goes_on_after_the_client_gives_up(launch, home):
    os.mkfifo(home / "gate")
    with launch() as impatient, (home / "gate").open("w"):
        os.killpg(impatient.pid, signal.SIGKILL)
    assert launch().communicate("hi")[0] == "serve hi\n"
    assert len(builds(home)) == 1


@pytest.mark.verify
def test_when_uv_and_then_pip_fail_it_says_why_and_the_next_start_tries_again(launch, home):
    (home / "offline").touch()
    launcher = launch()
    stdout, stderr = launcher.communicate()
    assert (launcher.returncode, stdout) == (1, "")
    assert "no network" in stderr
    assert "No matching distribution" in stderr
    (home / "offline").unlink()
    assert launch().communicate("hi")[0] == "serve hi\n"


def test_the_plugin_has_the_version_of_the_package():
    assert json.loads((ROOT / ".claude-plugin/plugin.json").read_bytes())["version"] == __version__
