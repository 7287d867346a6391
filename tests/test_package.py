import re
import subprocess
import sys

import rto_mcp
from tests.conftest import ROOT


def test_importing_loads_nothing_prints_nothing_and_writes_nothing(home):
    code = "import sys, rto_mcp; sys.exit(sum(name.startswith(('rto_mcp.', 'pydantic')) for name in sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr, list(home.iterdir())) == (0, b"", b"", [])


def test_each_public_name_loads_and_is_known_to_type_checkers():
    declared = re.findall(r" as (\w+)", (ROOT / "rto_mcp/__init__.pyi").read_text())
    assert sorted(declared) == [getattr(rto_mcp, name) and name for name in rto_mcp.__all__]


def test_the_version_is_the_same_everywhere():
    for name in ("pyproject.toml", ".claude-plugin/plugin.json"):
        assert re.search(r'version"?\s*[=:] "(.+?)"', (ROOT / name).read_text())[1] == rto_mcp.__version__


def test_a_moved_module_is_still_found_under_its_released_path():
    from rto_mcp.api.judge import TraceAnalyzer

    from rto_mcp.api import loop

    assert (TraceAnalyzer, loop.OptimizationLoop) == (rto_mcp.TraceAnalyzer, rto_mcp.OptimizationLoop)
