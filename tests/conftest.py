"""Every test runs with a throwaway HOME, a scrubbed environment and an empty working folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from rto_mcp.core import pricing

ROOT = Path(__file__).parent.parent
KEPT = ("PYTEST_", "RTO_TEST_", "SYSTEMROOT")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def refused_assistants(tmp_path_factory):
    """A folder for the front of PATH, whose programs hide any assistant installed on this machine."""
    folder = tmp_path_factory.mktemp("refused")
    for name in ("claude", "codex", "gemini"):
        (folder / name).write_text("#!/bin/sh\necho 'an installed assistant is not run in tests' >&2\nexit 127\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, refused_assistants):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    programs = [refused_assistants, Path(sys.executable).parent, "/usr/bin", "/bin", "/usr/sbin", "/sbin"]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, programs)))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.chdir(tmp_path_factory.mktemp("project"))
    pricing._users_prices.cache_clear()
    return folder


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def shared():
    """The folder of material that is measured against but not shipped."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip(f"it needs the public traces in {folder}; see docs/measuring-sets.md")
    return folder


@pytest.fixture(scope="session")
def corpus(request, tmp_path_factory):
    """The public traces, unpacked: a folder for each set, beside its labels."""
    if unpacked := os.environ.get("RTO_TEST_CORPUS"):
        return Path(unpacked)
    shared, folder = request.getfixturevalue("shared"), tmp_path_factory.mktemp("corpus")
    for archive in (shared / "corpus").glob("*.tar.xz"):
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    for labels in (shared / "corpus").glob("*.labels.jsonl"):
        shutil.copyfile(labels, folder / labels.name)
    return folder


@pytest.fixture(scope="session")
def claude_bin():
    """The copy of Claude Code that was installed for these tests. PATH is never searched."""
    if not (program := os.environ.get("RTO_TEST_CLAUDE_BIN")):
        pytest.skip("RTO_TEST_CLAUDE_BIN is not set; `make verify` installs Claude Code and sets it")
    return Path(program)


@pytest.fixture(scope="session")
def programs():
    """Where scripts/install-test-tools put Node, Codex, Gemini CLI, the Inspector and the conformance suite."""
    if not (folder := os.environ.get("RTO_TEST_TOOLS")):
        pytest.skip("RTO_TEST_TOOLS is not set; `make verify` installs the tools and sets it")
    return Path(folder).resolve() / "node_modules/.bin"
