"""Whom the guard tells."""

import os
from enum import StrEnum

from rto_mcp.core.errors import InputError
from rto_mcp.core.settings import ProjectConfig


class Mode(StrEnum):
    OFF = "off"
    WARN = "warn"
    CORRECT = "correct"


def mode_of(config: ProjectConfig) -> Mode:
    """The environment decides before the project's and the user's files."""
    name = (os.environ.get("RTO_GUARD") or config.mode or Mode.CORRECT).strip().lower()
    try:
        return Mode(name)
    except ValueError:
        raise InputError(unknown_mode(name)) from None


def unknown_mode(name: str) -> str:
    return f"the guard's mode is {name[:40]!r}; set it to one of {', '.join(Mode)}"


def is_nested() -> bool:
    """Whether this is a Claude Code that rto itself started, whose hooks must do nothing at all."""
    return bool(os.environ.get("RTO_NESTED"))
