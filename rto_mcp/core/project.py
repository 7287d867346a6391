"""Where a project begins, and the standing instructions that it gives to its coding assistants."""

import math
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from rto_mcp.core.assistants import claude_folder, codex_folder, gemini_folder
from rto_mcp.core.errors import InputError
from rto_mcp.core.text import read_text

INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.override.md", "AGENTS.md", "GEMINI.md")
ASSISTANTS = ("claude", "codex", "gemini")
"""Those for which a user can keep instructions that hold in every project."""
GRACE_SECONDS = 3600
MAX_IMPORT_DEPTH = 5
MAX_RULE_FOLDERS = 1000

_KNOWN = (*ASSISTANTS, "aider", "copilot", "cursor", "opencode", "pi")

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)[*_(]{0,4}@([\w.~/](?:[\w./~-]|\\ ){0,300}[^\W_])")
_FILE_NAME = re.compile(r"(?i)^(?:~|\.\.?)/|\.(?:md[cx]?|markdown|txt|rst|json|toml|ya?ml)$")
"""Unlike `@someone`, `@scope/package` and `@app.route`."""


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


def instruction_files(folder: Path, assistant: str = "", warn: Callable[[str], object] = str) -> list[Path]:
    """The user's own for that `assistant`, then those of each folder down to this one.

    Only Claude Code looks above the repository's root. An unknown assistant may have read any file of the project.
    """
    name = assistant.partition("-")[0]
    try:
        folders = folders_to_root(folder)[::-1]
        above = reversed(folders[0].parents) if name == "claude" else ()
        files = [
            *_of_user(assistant, warn),
            *(each / file for each in above for file in ("CLAUDE.md", "CLAUDE.local.md")),
            *(file for each in folders for file in _of_project(each, name, warn)),
        ]
        return list(filter(os.path.isfile, files))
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
            imported = file.parent / os.path.expanduser(name.replace("\\ ", " "))  # noqa: PTH111
            if _FILE_NAME.search(name) and permits(imported) and not os.path.exists(imported):  # noqa: PTH110
                warn(f"{file} imports {name}, which is not there")
            load(imported, depth + 1, is_own)

    for file in instruction_files(folder, assistant, warn):
        load(file, 0, file in own)
    return texts


def _of_project(folder: Path, assistant: str, warn: Callable[[str], object]) -> list[Path]:
    """Where a project has no file for this assistant, those for the others are all the rules that it has."""
    own = _read_by({assistant}, folder, warn) if assistant in _KNOWN else []
    return own if any(map(os.path.isfile, own)) else _read_by(ASSISTANTS, folder, warn)


def _read_by(readers: Collection[str], folder: Path, warn: Callable[[str], object]) -> list[Path]:
    return [
        folder / "CLAUDE.md",
        folder / "CLAUDE.local.md",
        _of_codex(folder) if "codex" in readers else folder / "AGENTS.md",
        *([folder / "GEMINI.md"] if "gemini" in readers else []),
        folder / ".claude/CLAUDE.md",
        *(_rules_in(folder / ".claude/rules", warn) if "claude" in readers else []),
    ]


def _of_user(assistant: str, warn: Callable[[str], object] = str) -> list[Path]:
    if assistant.startswith("claude"):
        return [claude_folder() / "CLAUDE.md", *_rules_in(claude_folder() / "rules", warn)]
    if assistant.startswith("codex"):
        return [_of_codex(codex_folder())]
    return [gemini_folder() / "GEMINI.md"] if assistant.startswith("gemini") else []


def _rules_in(rules: Path, warn: Callable[[str], object]) -> list[Path]:
    """Links are followed, though not in a circle, nor to a folder above, which would make a rule of every page."""
    files: list[Path] = []
    seen: set[Path] = set()
    for folder, folders, names in os.walk(rules, followlinks=True):
        if (real := Path(folder).resolve()) in seen or real in rules.parents:
            folders.clear()
            continue
        if len(seen) == MAX_RULE_FOLDERS:
            warn(f"only the first {MAX_RULE_FOLDERS:,} folders of {rules} were read")
            break
        seen.add(real)
        folders.sort()
        files += (Path(folder, name) for name in names if name.endswith(".md"))
    return sorted(files)


def _of_codex(folder: Path) -> Path:
    override = folder / "AGENTS.override.md"
    return override if override.is_file() else folder / "AGENTS.md"
