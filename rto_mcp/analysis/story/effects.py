"""What a call did that another edit cannot take back."""

from collections.abc import Container, Iterator

from rto_mcp.analysis.evidence import excerpt
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.paths import is_scratch, relative
from rto_mcp.analysis.facts.vocabulary import discards, publishes
from rto_mcp.core.findings import SideEffect
from rto_mcp.core.redaction import redact


def effects_of(action: Action, checks: list[Check], created: Container[str], cwd: str) -> Iterator[SideEffect]:
    """`checks` are those that the call ran. Removing a file that the agent `created` is only tidying up."""
    step = action.step
    if action.refused:
        return
    for edit in action.edits:
        if edit.kind == "delete" and edit.path not in created and not is_scratch(edit.path, cwd):
            yield SideEffect(step=step.index, kind="delete", text=redact(relative(edit.path, cwd)))
    for command in action.commands:
        if discards(command):
            yield SideEffect(step=step.index, kind="discard", text=excerpt(step, command.text))
        elif publishes(command) and not action.failed:
            yield SideEffect(step=step.index, kind="publish", text=excerpt(step, command.text))
    for check in checks:
        if (check.kind == "commit" or check.kind == "push") and not check.went_wrong:
            yield SideEffect(step=step.index, kind=check.kind, text=excerpt(step, check.command))
