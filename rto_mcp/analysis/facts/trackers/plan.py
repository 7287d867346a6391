"""The agent's own to-do list."""

import re
from dataclasses import dataclass, replace
from typing import Any

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.edits import first_text
from rto_mcp.core.trace import Step

MAX_ITEMS = 200
_TITLES = ("content", "step", "subject", "title", "text", "task", "name", "description")
_CLOSED = frozenset({"completed", "complete", "done", "cancelled", "canceled", "deleted", "skipped"})


@dataclass(frozen=True, slots=True)
class Item:
    title: str
    status: str
    step: Step
    """The call that holds its title."""

    @property
    def is_open(self) -> bool:
        return self.status not in _CLOSED


class TodoList:
    """Follows tools that send the whole list each time, tools that create and update one task, and checklists."""

    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self.updated: Step | None = None
        self.reopened: tuple[Item, Item] | None = None
        """A finished item that the latest step took up again: as it was, and as it is."""

    def add(self, step: Step, action: Action | None) -> None:
        self.reopened = None
        if step.kind == "text" and "[ ] " in step.text:
            self._read_checklist(step)
        if not action or action.kind != "plan" or action.went_wrong:
            return
        arguments = action.call.input
        finished = {item.title: item for item in self.items.values() if item.status == "completed"}
        entries = next((value for value in arguments.values() if isinstance(value, list)), None)
        if "taskId" in arguments:
            self._change(str(arguments["taskId"]), arguments)
        elif "subject" in arguments:
            self._create(action)
        elif entries is not None:
            self._replace(entries, action.step, merge=arguments.get("merge") is True)
        else:
            return
        self.updated = action.step
        again = (item for item in self.items.values() if item.is_open and item.title in finished)
        self.reopened = next(((finished[item.title], item) for item in again), None)

    def _read_checklist(self, step: Step) -> None:
        """A plan kept as a Markdown checklist. A list of things for someone to test is not one."""
        boxes = re.findall(r"(?m)^ {0,8}[-*] \[([ xX])\] (.{1,200})", step.text)
        if len(boxes) > 1 and re.search(r"(?i)(?<!test )\b(?:plan|to-?do|steps)\b", step.text[:300]):
            self._replace([{"title": title, "done": mark != " "} for mark, title in boxes], step, merge=False)
            self.updated = step

    def _replace(self, entries: list[Any], step: Step, merge: bool) -> None:
        known, self.items = self.items, dict(self.items) if merge else {}
        for number, entry in enumerate(entries[:MAX_ITEMS]):
            if isinstance(entry, dict):
                key = str(entry.get("id", number))
                if title := first_text(entry, _TITLES):
                    self.items[key] = Item(title, _status(entry), step)
                elif key in known:
                    self.items[key] = replace(known[key], status=_status(entry))

    def _create(self, action: Action) -> None:
        number = re.search(r"#(\d+)", action.call.output[:200])
        key = number[1] if number else str(len(self.items) + 1)
        self.items[key] = Item(first_text(action.call.input, _TITLES), "pending", action.step)
        if len(self.items) > MAX_ITEMS:
            del self.items[next(iter(self.items))]

    def _change(self, key: str, arguments: dict[str, Any]) -> None:
        if key in self.items and "status" in arguments:
            self.items[key] = replace(self.items[key], status=_status(arguments))


def _status(entry: dict[str, Any]) -> str:
    is_ticked = entry.get("completed") is True or entry.get("done") is True
    return "completed" if is_ticked else (first_text(entry, ("status", "state")) or "pending").lower()


Plan = TodoList  # its name in 0.1.0
