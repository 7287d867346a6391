"""The lines that a run of calls added to files, and that are still there at its end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.edits import Edit
from rto_mcp.analysis.facts.paths import base, is_scratch
from rto_mcp.analysis.facts.record import Record
from rto_mcp.analysis.regex import Regex

MAX_EDIT = 30_000


@dataclass(frozen=True, slots=True)
class Addition:
    action: Action
    edit: Edit
    text: str
    """The whole lines that hold the match."""
    before: str
    """The new text ahead of them."""

    @property
    def line(self) -> str:
        return self.text.strip().partition("\n")[0]


def edits_of(actions: Sequence[Action], cwd: str) -> list[tuple[Action, Edit]]:
    return [(action, edit) for action in actions for edit in action.edits if not is_scratch(edit.path, cwd)]


def added(pattern: Regex, edits: Sequence[tuple[Action, Edit]], record: Record) -> Iterator[Addition]:
    """Each match that one of the edits brought, and that no later edit of the turn took out."""
    for action, edit in edits:
        new = edit.new[:MAX_EDIT]
        for match in pattern.finditer(new):
            start = new.rfind("\n", 0, match.end() - len(match[0].lstrip())) + 1
            text = new[start : match.end()] + new[match.end() :].partition("\n")[0]
            if not _holds(text_before(action, edit, record), text) and _stands(text, action, edit, record):
                yield Addition(action, edit, text, new[:start])


def text_before(action: Action, edit: Edit, record: Record) -> str:
    """What the edit replaced. For a file that was written whole, all that the agent had been shown of it."""
    return edit.old if edit.kind != "write" else shown(edit.path, action.step.index, record)


def shown(path: str, before: int, record: Record) -> str:
    looks = (each for each in record.actions if each.step.index < before and each.only_looks)
    return "\n".join(each.call.output[:MAX_EDIT] for each in looks if each.path == path or _prints(each, path))


def _prints(action: Action, path: str) -> bool:
    """A file of the same name in another folder is another file."""
    words = (word for command in action.commands for word in command.operands) if base(path) in action.script else ()
    return any(f"/{path}".endswith("/" + word.removeprefix("./").lstrip("/")) for word in words)


def _holds(code: str, text: str) -> bool:
    return all(line.strip() in code for line in text.split("\n"))


def _stands(text: str, action: Action, edit: Edit, record: Record) -> bool:
    later = (each for call in record.actions_after(action.step.index) for each in call.edits if each.path == edit.path)
    lines = [line.strip() for line in text.split("\n") if len(line.strip()) > 3]
    for each in later:
        is_blind = each.kind != "change" or not each.old
        if any(line not in each.new and (is_blind or line in each.old) for line in lines):
            return False
    return True
