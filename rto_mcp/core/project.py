"""Where a project begins, and the standing instructions that it gives to its coding assistants."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path

from rto_mcp.core.assistants import claude_folder, codex_folder, gemini_folder
from rto_mcp.core.errors import InputError
from rto_mcp.core.text import read_text

INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.override.md", "AGENTS.md", "GEMINI.md")
ASSISTANTS = ("claude", "codex", "gemini")
"""Those for which a user can keep instructions that hold in every project."""
GRACE_SECONDS = 3600
MAX_IMPORT_DEPTH = 5

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@([\w.~/][\w./~-]{0,300}\w)")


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


def instruction_files(folder: Path, assistant: str = "") -> list[Path]:
    """The user's own for that `assistant`, then those of each folder from the repository's root down to this one."""
    try:
        files = [
            *_of_user(assistant),
            *(file for each in reversed(folders_to_root(folder)) for file in _of_project(each)),
        ]
        return [file for file in files if file.is_file()]
    except (OSError, ValueError):
        return []


def standing_instructions(
    folder: Path,
    until: float = math.inf,
    permits: Callable[[Path], bool] = lambda path: True,
    assistant: str = "",
    warn: Callable[[str], object] = str,
) -> list[str]:
    """Each different text once."""
    return list(dict.fromkeys(instruction_texts(folder, until, permits, assistant, warn).values()))


def instruction_texts(
    folder: Path,
    until: float = math.inf,
    permits: Callable[[Path], bool] = lambda path: True,
    assistant: str = "",
    warn: Callable[[str], object] = str,
) -> dict[Path, str]:
    """By the file's real path, imports included. `warn` is told of each file that is left out, and why.

    `until` is the time at which a past run ended: a file written later may say what the agent was never told.
    `assistant` is the name of its format, such as `claude-code`. A project's file imports only from that project, or
    from the user's folder for the assistant, so that it cannot have any other file read.
    """
    own = set(_of_user(assistant))
    roots = (repository_root(folder), Path(os.path.realpath(claude_folder())))
    texts: dict[Path, str] = {}

    def load(file: Path, depth: int, is_own: bool) -> None:
        if (real := Path(os.path.realpath(file))) in texts or not permits(file) or not os.path.isfile(real):  # noqa: PTH113
            return
        is_near = real.is_relative_to(roots[0]) or (real.is_relative_to(roots[1]) and real.suffix == ".md")
        try:
            if depth > MAX_IMPORT_DEPTH or (depth and not (is_own or is_near)):
                raise InputError("it is imported from outside the project, or too deeply")
            if real.stat().st_mtime > until + GRACE_SECONDS:
                raise InputError("it was changed after the run")
            texts[real] = text = read_text(file)
        except (InputError, OSError) as error:
            warn(f"the instructions in {file} were left out: {error}")
            return
        for name in _IMPORT.findall(_CODE.sub("", text)) if "@" in text else ():
            load(file.parent / os.path.expanduser(name), depth + 1, is_own)  # noqa: PTH111

    for file in instruction_files(folder, assistant):
        load(file, 0, file in own)
    return texts


def _of_project(folder: Path) -> list[Path]:
    files = (_of_codex(folder) if name == "AGENTS.md" else folder / name for name in INSTRUCTION_FILES)
    return [*dict.fromkeys(files), *_of_claude(folder / ".claude")]


def _of_user(assistant: str) -> list[Path]:
    if assistant.startswith("claude"):
        return _of_claude(claude_folder())
    if assistant.startswith("codex"):
        return [_of_codex(codex_folder())]
    return [gemini_folder() / "GEMINI.md"] if assistant.startswith("gemini") else []


def _of_claude(folder: Path) -> list[Path]:
    return [folder / "CLAUDE.md", *sorted((folder / "rules").rglob("*.md"))]


def _of_codex(folder: Path) -> Path:
    override = folder / "AGENTS.override.md"
    return override if override.is_file() else folder / "AGENTS.md"
