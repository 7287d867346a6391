"""Where each coding assistant keeps its settings and sessions."""

import os
from pathlib import Path


def claude_folder() -> Path:
    return _named_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def codex_folder() -> Path:
    return _named_by("CODEX_HOME", Path.home() / ".codex")


def gemini_folder() -> Path:
    return _named_by("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _named_by(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
