"""What a call did that another edit cannot take back."""

import re
from collections.abc import Container, Iterator

from rto_mcp.analysis.evidence import excerpt
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.paths import is_scratch, relative
from rto_mcp.analysis.facts.shell import Command
from rto_mcp.core.findings import SideEffect
from rto_mcp.core.redaction import redact

_PUBLISHERS = frozenset({"npm", "pnpm", "yarn", "bun", "cargo", "uv", "poetry", "twine", "gem", "docker", "vsce"})
_ON_GITHUB = (["pr", "create"], ["pr", "merge"], ["issue", "create"], ["release", "create"])


def effects_of(action: Action, checks: list[Check], created: Container[str], cwd: str) -> Iterator[SideEffect]:
    """`checks` are those that the call ran. Removing a file that the agent `created` is only tidying up."""
    step = action.step
    if action.refused:
        return
    for edit in action.edits:
        if edit.kind == "delete" and edit.path not in created and not is_scratch(edit.path, cwd):
            yield SideEffect(step=step.index, kind="delete", text=redact(relative(edit.path, cwd)))
    for command in action.commands:
        if _discards(command):
            yield SideEffect(step=step.index, kind="discard", text=excerpt(step, command.text))
        elif _publishes(command) and not action.failed:
            yield SideEffect(step=step.index, kind="publish", text=excerpt(step, command.text))
    for check in checks:
        if (check.kind == "commit" or check.kind == "push") and not check.went_wrong:
            yield SideEffect(step=step.index, kind=check.kind, text=excerpt(step, check.command))


def _discards(command: Command) -> bool:
    match command.git:
        case ["reset", *words]:
            return "--hard" in words
        case ["checkout", *words]:
            return "--" in words or "." in words
        case ["restore", *words]:
            return "--staged" not in words or "--worktree" in words
        case ["clean", *words]:
            return not any(re.fullmatch(r"--dry-run|-\w*n\w*", word) for word in words)
        case ["stash", "drop" | "clear", *_]:
            return True
    return False


def _publishes(command: Command) -> bool:
    if command.name == "gh":
        return command.args[:2] in _ON_GITHUB
    is_upload = command.name in _PUBLISHERS and command.args[:1] in (["publish"], ["upload"], ["push"])
    return is_upload and "--dry-run" not in command.args
