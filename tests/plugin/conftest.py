import shutil
import sysconfig
import zipfile

import pytest

from tests.conftest import ROOT
from tests.rig import Rig


@pytest.fixture
def rig(tmp_path, claude_bin):
    return Rig(tmp_path / "a user", claude_bin)


@pytest.fixture
def installed(rig):
    assert rig.run("rto", "install", "claude-code").returncode == 0
    return rig


@pytest.fixture
def repository(rig):
    """A copy that the launcher can build with no network: its one dependency links to this run's packages."""
    folder = rig.folder / "the repository"
    for name in (".claude-plugin", "skills", "agents", "rto_mcp"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "SKILL.md", folder)
    (folder / "pyproject.toml").write_text('[project]\ndependencies = [\n    "linked==1",\n]\n')
    with zipfile.ZipFile(rig.home / "linked-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("linked.pth", sysconfig.get_path("purelib"))
        wheel.writestr("linked-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: linked\nVersion: 1\n")
        wheel.writestr("linked-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("linked-1.dist-info/RECORD", "")
    rig.env |= {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
    rig.env |= dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), rig.home.as_uri())
    return folder
