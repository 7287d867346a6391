"""What a project and its user add to the rules."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.core.folders import config_folder
from rto_mcp.core.guard_checks import GuardChecks
from rto_mcp.core.project import INSTRUCTION_FILES, folders_to_root, instruction_files, standing_instructions
from rto_mcp.core.settings import project_checks, project_config
from rto_mcp.guard.modes import Mode, mode_of

MAX_FOLDERS = 100


@dataclass(frozen=True)
class Basis:
    """When two differ, a transcript is read again. The mode and the review change nothing in how it is read."""

    instructions: tuple[str, ...] = ()
    muted: tuple[str, ...] = ()
    checks: GuardChecks = field(default_factory=GuardChecks)
    mode: Mode = field(default=Mode.CORRECT, compare=False)
    reviews: bool = field(default=False, compare=False)


def basis_of(folder: Path, assistant: str) -> Basis:
    config = project_config(folder)
    if (mode := mode_of(config)) is Mode.OFF:
        return Basis(mode=mode)
    instructions = tuple(standing_instructions(folder, assistant=assistant))
    return Basis(instructions, tuple(config.muted), project_checks(folder), mode, config.review)


class Bases:
    """Reading the settings would take half of a hook's time, so they are read again only when a file has changed."""

    def __init__(self) -> None:
        self._known: dict[tuple[Path, str], tuple[list[str], object, Basis]] = {}

    def of(self, folder: Path, assistant: str, afresh: bool = False) -> Basis:
        """Reading `afresh` also finds a changed import, and a new file in a folder of rules."""
        files, state, basis = self._known.get((folder, assistant), ([], None, None))
        if afresh or not basis or state != _state(files):
            usual = (parent / name for parent in folders_to_root(folder) for name in (".rto.toml", *INSTRUCTION_FILES))
            files = list(map(str, {config_folder() / "config.toml", *usual, *instruction_files(folder, assistant)}))
            state, basis = _state(files), basis_of(folder, assistant)
            known = self._known if len(self._known) < MAX_FOLDERS else {}
            self._known = {**known, (folder, assistant): (files, state, basis)}
        return basis


def _state(files: list[str]) -> object:
    return [os.environ.get("RTO_GUARD"), *map(stamp, files)]


def stamp(path: str | Path) -> tuple[int, int, int] | None:
    """Changes whenever the file does."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
