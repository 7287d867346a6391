"""Windows is stood in for by its rules: no process groups, a `taskkill`, and backslashes in paths."""

import os
import sys
from pathlib import Path

import pytest

from rto_mcp.capture.toolsfile import ToolsFile
from rto_mcp.core import process
from rto_mcp.core.process import Child, split_command
from rto_mcp.history import workers

pytestmark = pytest.mark.anyio


def test_backslashes_survive_on_windows(monkeypatch):
    command, words = r'C:\tools\check.exe "C:\My Files\a.txt"', [r"C:\tools\check.exe", r"C:\My Files\a.txt"]
    assert split_command(r"check a\ b") == ["check", "a b"]
    monkeypatch.setattr(process, "WINDOWS", True)
    assert split_command(command) == words
    assert ToolsFile.model_validate({"checks": {"a": {"command": command}}}).checks["a"].command == words


async def test_a_command_that_times_out_on_windows_is_ended_with_its_tree(monkeypatch):
    (taskkill := Path("taskkill")).write_text('#!/bin/sh\necho "$@" > asked')
    taskkill.chmod(0o700)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    monkeypatch.setattr(process, "WINDOWS", True)
    monkeypatch.delattr(os, "killpg")
    with pytest.raises(TimeoutError):
        await Child([sys.executable, "-c", "import time; time.sleep(3600)"]).run(b"", 0.1)
    *flags, pid = Path("asked").read_text().split()
    assert flags == ["/F", "/T", "/PID"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_windows_allows_a_pool_of_61(monkeypatch):
    monkeypatch.setattr(workers, "WINDOWS", True)
    assert (workers.Processes(128).count, workers.Processes(8).count) == (61, 8)
