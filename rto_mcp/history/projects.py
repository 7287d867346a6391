"""Which project a session belongs to."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rto_mcp.core.project import repository_root
from rto_mcp.core.text import read_text

_WORKTREE = re.compile(r"(?:/\.claude)?[/.-]\.?worktrees?/.*")
_KEPT_ELSEWHERE = re.compile(
    r"(?:^(?:\w:)?/(?:Users|home)/[^/]+|/\.(?:codex|cursor|warp)|/conductor)/(?:worktrees|(?<=conductor/)workspaces)"
    r"/(?:[0-9a-f]{4}/)?([^/]+)"
)
"""Some tools keep the worktrees of all projects in one place, each under its project's name."""


def main_folder(cwd: str) -> str:
    """A working folder with forward slashes and, for a worktree kept inside its repository, the repository."""
    return _WORKTREE.sub("", cwd.replace("\\", "/")).rstrip("/")


@lru_cache(maxsize=4096)
def project_of(cwd: str) -> str:
    """The repository's root if it is on this machine, else the folder's name, which checkouts tend to share."""
    elsewhere = _KEPT_ELSEWHERE.search(cwd.replace("\\", "/"))
    folder = Path(cwd if elsewhere else main_folder(cwd))
    with suppress(OSError, ValueError):
        if folder.is_absolute() and folder.is_dir():
            return str(_main_checkout(repository_root(folder)))
    return elsewhere[1] if elsewhere else folder.name or name_of(cwd.rstrip("/"))


def name_of(project: str) -> str:
    return project.replace("\\", "/").rpartition("/")[2]


def _main_checkout(root: Path) -> Path:
    """A linked worktree's `.git` is a file that names the repository."""
    link = root / ".git"
    text = read_text(link) if link.is_file() else ""
    main, found, _ = text.removeprefix("gitdir:").strip().partition("/.git/worktrees/")
    return (root / main).resolve() if found else root
