"""What the transcript cannot say: which branch is checked out, and which uncommitted changes are not the agent's."""

import math
import os
import subprocess
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from rto_mcp.analysis.state import Facts
from rto_mcp.core.text import decode
from rto_mcp.core.trace import Step

GIT_SECONDS = 3
MAX_PAUSES = 200
SETTLING_SECONDS = 2
"""What changes this soon after the agent's last step may be the work of its hooks."""

_CLEAN = "nothing to commit"


def branch_in(folder: str) -> str:
    return _git(folder, "branch", "--show-current").strip()


def status_of(folder: str) -> str:
    """`git status --short`, with paths from the folder. Empty outside a repository, or if git takes too long."""
    return _git(folder, "status", "--short", "--no-branch", "--untracked-files=normal")


@dataclass(frozen=True)
class _Start:
    """The repository just before the agent's first act."""

    step: int
    status: str
    commit: str


class Disk:
    """A change is someone else's if it was there before the agent's first act, or was made while the agent rested."""

    def __init__(self) -> None:
        self._has_acted = False
        self._start: _Start | None = None
        self._pauses: deque[tuple[float, float]] = deque(maxlen=MAX_PAUSES)

    def add(self, facts: Facts, previous: Step) -> None:
        step = facts.step
        if self._start and self._start.step == step.index:  # the transcript is being read again
            _show(facts, self._start.status)
        self._has_acted = self._has_acted or bool(facts.action and not facts.action.only_looks)
        if step.kind == "user" and step.time and not step.via and step.typed_after is None:
            if not self._has_acted:
                self._pauses.append((-math.inf, step.time.timestamp()))
            elif previous.kind == "text" and previous.time:
                self._pauses.append((previous.time.timestamp() + SETTLING_SECONDS, step.time.timestamp()))

    def before_act(self, facts: Facts) -> None:
        """Look once, ahead of the agent's first act: it may then edit a file in which the user has work."""
        if not self._has_acted:
            status = status_of(cwd := facts.header.cwd)
            commit = _git(cwd, "rev-parse", "--verify", "HEAD").strip() if status else ""
            self._has_acted, self._start = True, _Start(max(facts.step.index, 0), status, commit)
            _show(facts, status)

    def status(self, facts: Facts, is_record_whole: bool) -> str:
        """The present status, in which the changes that are certainly someone else's have been noted as such.

        The record can tell whose the rest are only if it holds all that the agent has done. If not, they are left out.
        """
        if not (lines := status_of(cwd := facts.header.cwd).splitlines()):
            return _CLEAN if _git(cwd, "rev-parse", "--git-dir") else ""
        first = {_path(line) for line in self._start.status.splitlines()} if self._start else set()
        saved = first & self._committed_since_start(cwd)
        sure = [line for line in lines if _path(line) in first - saved or self._changed_in_a_pause(cwd, _path(line))]
        _show(facts, "\n".join(sure))
        rest = [line for line in lines if _path(line) not in saved] if is_record_whole else []
        return "\n".join(dict.fromkeys(sure + rest)) or _CLEAN

    def _committed_since_start(self, folder: str) -> set[str]:
        if not (self._start and self._start.commit):
            return set()
        paths = _git(folder, "diff", "--name-only", "--relative", self._start.commit, "HEAD").splitlines()
        return {*paths, *(f"{parent.as_posix()}/" for path in paths for parent in Path(path).parents)}

    def _changed_in_a_pause(self, folder: str, path: str) -> bool:
        try:
            changed = Path(folder, path).lstat().st_mtime
        except OSError:
            return False
        return any(start < changed < end for start, end in self._pauses)


def _show(facts: Facts, status: str) -> None:
    facts.worktree.see(facts.step, status, facts.header.cwd, is_sure=True)


def _path(line: str) -> str:
    return line[3:].rpartition(" -> ")[2].strip('"')


def _git(folder: str, *arguments: str) -> str:
    """It takes no lock, and does not start the file monitor that a repository's settings may name."""
    settings = ("core.fsmonitor=false", "core.quotePath=false", "color.status=false", "status.relativePaths=true")
    command = ["git", "--no-optional-locks", *(flag for each in settings for flag in ("-c", each)), *arguments]
    try:
        run = subprocess.run(
            command,
            cwd=os.path.expanduser(folder),  # noqa: PTH111
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
    return decode(run.stdout)
