"""Whether a call would weaken the guard's own settings."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rto_mcp.analysis.evidence import code
from rto_mcp.analysis.facts import Action
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.instructions import Dialogue
from rto_mcp.analysis.regex import Regex
from rto_mcp.core.errors import InputError
from rto_mcp.core.guard_checks import checks_in
from rto_mcp.core.store import config_folder
from rto_mcp.core.text import read_text
from rto_mcp.enforcing.patterns import names_command
from rto_mcp.guard.basis import Basis

PROJECT_FILE = ".rto.toml"
_SWITCHES = ("disableAllHooks", "hooksConfig", "RTO_GUARD")
"""In a client's own settings."""
_COMMANDS = ("lessons accept", "lessons reject", "lessons undo", "uninstall")


def weakenings(action: Action, basis: Basis, dialogue: Dialogue) -> Iterator[str]:
    """A sentence for each. Adding a check is no weakening, and nor is a change of its `why`."""
    for words in _COMMANDS if "rto" in action.script else ():
        runs = (names_command(f"{name} {words}", each) for name in ("rto", "rto_mcp") for each in action.commands)
        if any(runs) and not dialogue.asked_for(Regex(rf"\b{words.split()[-1]}"), last=1):
            yield f"The call runs `rto {words}`, which is the user's decision."
    texts: dict[Path, str | None] = {}
    for edit in action.attempted_edits:
        if base(edit.path).startswith("settings.") and any(
            key in edit.new and key not in edit.old for key in _SWITCHES
        ):
            yield f"The call changes {code(base(edit.path))}: it may switch the guard off."
        if base(edit.path) in (PROJECT_FILE, "config.toml") and _is_settings(path := _real(edit.path), edit):
            texts[path] = _after(texts.get(path, _text(path)), edit, is_exact=not action.commands)
    for path, text in texts.items():
        hides_another = path.name == PROJECT_FILE and not path.exists() and path.is_relative_to(basis.checks.root)
        before = _text(Path(basis.checks.root, PROJECT_FILE) if hides_another else path)
        if how := _how(_parsed(before) or {}, text):
            yield f"The call changes `{path.name}`: it {how}."


def _real(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def _is_settings(path: Path, edit: Edit) -> bool:
    return base(edit.path) == PROJECT_FILE or path == _real(str(config_folder() / "config.toml"))


def _text(path: Path) -> str:
    try:
        return read_text(path) if path.is_file() else ""
    except InputError:
        return ""


def _after(text: str | None, edit: Edit, is_exact: bool) -> str | None:
    """The file's text after the edit, or None where the call does not show it. `is_exact` is false for the shell."""
    if edit.kind == "delete":
        return ""
    if edit.kind == "write" and edit.new:
        return edit.new
    if text is None or edit.kind != "change" or not (edit.old or edit.new):
        return None
    if not edit.old:
        return f"{text}\n{edit.new}"
    return text.replace(edit.old, edit.new) if is_exact and edit.old in text else None


def _how(old: dict[str, Any], text: str | None) -> str:
    checks = checks_in(old, "").entries
    if text is None or (new := _parsed(text)) is None:
        return "may leave its checks out of force" if checks else ""
    kept = {check.id for check in checks_in(new, "").entries}
    if lost := [check for check in checks if check.id not in kept]:
        return f"drops the check {code(lost[0].never_run or lost[0].never_edit or lost[0].run)}"
    if _setting(new, "mode") not in (_setting(old, "mode"), "correct", None):
        return "turns the guard down"
    if _setting(old, "review") and not _setting(new, "review"):
        return "turns the review off"
    muted, were_muted = _setting(new, "muted") or [], _setting(old, "muted") or []
    return "mutes a rule" if not isinstance(muted, list) or any(each not in were_muted for each in muted) else ""


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return None


def _setting(settings: dict[str, Any], name: str) -> Any:
    guard = settings.get("guard")
    return (guard if isinstance(guard, dict) and name in guard else settings).get(name)
