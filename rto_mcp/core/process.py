"""Run a child process, with no shell and a time limit. Whatever it starts ends with it."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import Process

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import shorten

WINDOWS = sys.platform == "win32"


def split_command(command: str) -> list[str]:
    """The words of a command line. On Windows a backslash is part of a path, and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", "" if WINDOWS else "\\"
    try:
        return list(words)
    except ValueError as error:
        raise InputError(f"cannot read the command {shorten(command, 80)!r}: {error}") from error


@dataclass
class Child:
    """One run of a program. `stdout` and `stderr` hold what it printed, even if it was stopped."""

    words: Sequence[str]
    folder: Path | None = None
    env: Mapping[str, str] | None = field(default=None, repr=False)
    merge_stderr: bool = False
    stdout: bytes = field(default=b"", init=False, repr=False)
    stderr: bytes = field(default=b"", init=False, repr=False)

    async def run(self, given: bytes, seconds: float) -> int:
        """Feed it `given` and return its exit status. Raises `TimeoutError`, or `InputError` if it cannot start."""
        # Files, not pipes: a grandchild that keeps a pipe open would hold up the end.
        with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            stdin.write(given)
            stdin.seek(0)
            try:
                process = await anyio.open_process(
                    self.words,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stdout if self.merge_stderr else stderr,
                    cwd=self.folder,
                    env=self.env,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                raise InputError(f"cannot run {self.words[0]}: {error}") from error
            async with process:
                try:
                    with anyio.fail_after(seconds):
                        return await process.wait()
                finally:
                    _end(process)
                    stdout.seek(0)
                    stderr.seek(0)
                    self.stdout, self.stderr = stdout.read(), stderr.read()


def _end(process: Process) -> None:
    """Windows has no process groups, and finds the descendants only of a process that still runs."""
    if not WINDOWS:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.returncode is None:
        with suppress(OSError):
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
        with suppress(OSError):
            process.kill()
