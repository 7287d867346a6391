"""The standing instructions that a project gives to its coding assistants."""

from contextlib import suppress
from pathlib import Path

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import read_text

INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md")


def instruction_files(folder: Path) -> list[Path]:
    """Those of the folder and, inside a repository, of each folder above it up to the repository's root."""
    try:
        chain = [folder, *folder.parents]
        top = next((depth for depth, parent in enumerate(chain) if (parent / ".git").exists()), 0)
        return [parent / name for parent in chain[top::-1] for name in INSTRUCTION_FILES if (parent / name).is_file()]
    except (OSError, ValueError):
        return []


def read_instructions(files: list[Path]) -> list[str]:
    """Each different text once. A file that cannot be read instructs no one."""
    texts = []
    for file in files:
        with suppress(InputError):
            texts.append(read_text(file))
    return list(dict.fromkeys(texts))


def standing_instructions(folder: Path) -> list[str]:
    return read_instructions(instruction_files(folder))
