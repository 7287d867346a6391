"""The standing instructions that a project gives to its coding assistants."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import read_text

INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md")
GRACE_SECONDS = 3600


def instruction_files(folder: Path) -> list[Path]:
    """Those of the folder and, inside a repository, of each folder above it up to the repository's root."""
    try:
        chain = [folder, *folder.parents]
        top = next((depth for depth, parent in enumerate(chain) if (parent / ".git").exists()), 0)
        return [parent / name for parent in chain[top::-1] for name in INSTRUCTION_FILES if (parent / name).is_file()]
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
