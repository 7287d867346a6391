"""Where each coding assistant keeps its settings and sessions."""

import os
from pathlib import Path

NAMES = "Claude Code, Codex, Gemini CLI, OpenCode, Copilot CLI, Cursor or pi"


def claude_folder() -> Path:
    return _named_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def codex_folder() -> Path:
    return _named_by("CODEX_HOME", Path.home() / ".codex")


def gemini_folder() -> Path:
    return _named_by("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def copilot_folder() -> Path:
    return _named_by("COPILOT_HOME", Path.home() / ".copilot")


def cursor_folder() -> Path:
    return Path.home() / ".cursor"


def opencode_databases() -> list[Path]:
    """A build that is not a release has a database of its own."""
    folder = _data_folder() / "opencode"
    return [folder / name] if (name := os.environ.get("OPENCODE_DB")) else sorted(folder.glob("opencode*.db"))


def pi_session_folders() -> dict[Path, str]:
    """Those of pi and Oh My Pi, each with the pattern of the sessions in it."""
    agents = (_named_by("PI_CODING_AGENT_DIR", Path.home() / ".pi/agent"), Path.home() / ".omp/agent")
    folders = {folder / "sessions": "*/*.jsonl" for folder in (*agents, _data_folder() / "omp")}
    if chosen := os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
        folders.setdefault(Path(chosen).expanduser(), "*.jsonl")
    return folders


def _data_folder() -> Path:
    """They use this on every system."""
    return _named_by("XDG_DATA_HOME", Path.home() / ".local/share")


def _named_by(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()
