"""Let the calling assistant drive a search. One round trip proposes, rates and reports checks all at once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.core.prompts import render
from rto_mcp.reasoning.search import Search
from rto_mcp.reasoning.tree import Candidate, Task

INSTRUCTIONS = Path(__file__).with_name("prompts") / "caller.md"
MAX_TRIED = 8


class Assignment(Data):
    """A task, with all that the caller needs to do it."""

    action: Literal["propose", "refine", "finish"]
    parent: int
    count: int
    path: list[str]
    already_tried: list[str] = Field(default_factory=list)
    failed_checks: list[str] = Field(default_factory=list)


def begin(search: Search) -> None:
    search.ask()


def advance(search: Search, candidates: Sequence[Candidate], stop: bool = False) -> None:
    """Take one round's candidates, then set the next tasks or end the search."""
    if not candidates:
        raise InputError("`candidates` is empty; send at least one, or set `stop` to end with the best so far")
    search.tell(_as_one_chain(candidates) if search.limits.method == "cot" else candidates)
    if stop:
        return search.end("stopped")
    left = _rounds_left(search)
    if left > 0 and search.ask(last=left == 1):
        return
    if search.escalate():
        search.ask()
    else:
        search.end("settled" if left > 0 or search.limits.method == "cot" else "rounds")


def assignments(search: Search) -> list[Assignment]:
    return [_assignment(search, task) for task in search.tasks]


def instructions(search: Search) -> str:
    """What to send next, in words."""
    actions = {task.action for task in search.tasks}
    return " ".join(render(INSTRUCTIONS, actions=actions).split())


def _rounds_left(search: Search) -> int:
    """A search that still has no answer gets one round more, to finish."""
    left = search.limits.rounds - search.rounds_in_mode
    return 1 if left == 0 and search.best is None else left


def _as_one_chain(candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    """Steps that are listed before the answer of a chain lead to it. They are not alternatives to it."""
    *leading, last = candidates
    if any(candidate.answer or candidate.check for candidate in leading):
        return candidates
    return [last.model_copy(update={"steps": [step for candidate in candidates for step in candidate.steps]})]


def _assignment(search: Search, task: Task) -> Assignment:
    return Assignment(
        action=task.action,
        parent=task.parent,
        count=task.count,
        path=search.tree.path(search.tree.nodes[task.parent]),
        already_tried=search.tried_for(task)[-MAX_TRIED:],
        failed_checks=[f"{node.text}: {node.feedback or 'failed'}" for node in search.failures_for(task)],
    )
