"""What a project and its user add to the rules."""

from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.core.guard_checks import GuardChecks
from rto_mcp.core.project import standing_instructions
from rto_mcp.core.settings import project_checks, project_config
from rto_mcp.guard.modes import Mode, mode_of


@dataclass(frozen=True)
class Basis:
    """When two differ, a transcript is read again. The mode and the review change nothing in how it is read."""

    instructions: tuple[str, ...] = ()
    muted: tuple[str, ...] = ()
    checks: GuardChecks = field(default_factory=GuardChecks)
    mode: Mode = field(default=Mode.CORRECT, compare=False)
    reviews: bool = field(default=False, compare=False)


def basis_of(folder: Path) -> Basis:
    config = project_config(folder)
    if (mode := mode_of(config)) is Mode.OFF:
        return Basis(mode=mode)
    return Basis(tuple(standing_instructions(folder)), tuple(config.muted), project_checks(folder), mode, config.review)
