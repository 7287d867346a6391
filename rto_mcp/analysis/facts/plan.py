"""The agent's own to-do list."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from rto_mcp.analysis.facts.edits import first_text
from rto_mcp.core.trace import Step

if TYPE_CHECKING:
    from rto_mcp.analysis.facts.actions import Action
    from rto_mcp.analysis.facts.record import Facts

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


class Plan:
    """Follows tools that send the whole list each time, and tools that create and update one task."""

    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self.updated: Step | None = None

    def update(self, facts: Facts) -> None:
        action = facts.action
        if not action or action.kind != "plan" or action.failed or action.refused:
            return
        arguments = action.call.input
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
        if self.items and not any(item.is_open for item in self.items.values()):
            facts.strengths["plan"] = "Kept a plan and closed every item of it."
        else:
            facts.strengths.pop("plan", None)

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
