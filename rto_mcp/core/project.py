"""Where a project begins, and the standing instructions that it gives to its coding assistants."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import read_text

INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md")
GRACE_SECONDS = 3600


def repository_root(folder: Path) -> Path:
    """The real path of the nearest folder that holds `.git`, or of `folder` itself if it is in no repository.

    A home folder kept in git does not count, since it would make one project of them all.
    """
    real, home = Path(os.path.realpath(folder)), Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111
    return next((path for path in (real, *real.parents) if path != home and os.path.lexists(path / ".git")), real)


def folders_to_root(folder: Path) -> list[Path]:
    """The folder, then each one above it up to the repository's root."""
    real, root = Path(os.path.realpath(folder)), repository_root(folder)
    return [path for path in (real, *real.parents) if path.is_relative_to(root)]


def instruction_files(folder: Path) -> list[Path]:
    """Those of the folder and, inside a repository, of each folder above it up to the repository's root."""
    try:
        files = (parent / name for parent in reversed(folders_to_root(folder)) for name in INSTRUCTION_FILES)
        return [file for file in files if file.is_file()]
    except (OSError, ValueError):
        return []


def standing_instructions(
    folder: Path, until: float = math.inf, permits: Callable[[Path], bool] = lambda path: True
) -> list[str]:
    """Each different text once. A file that cannot be read instructs no one.

    `until` is the time at which a past run ended: a file written later may say what the agent was never told.
    """
    texts = []
    for file in filter(permits, instruction_files(folder)):
        with suppress(InputError, OSError):
            if file.stat().st_mtime <= until + GRACE_SECONDS:
                texts.append(read_text(file))
    return list(dict.fromkeys(texts))
