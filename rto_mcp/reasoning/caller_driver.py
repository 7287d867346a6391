"""Let the calling assistant drive a search. One round trip proposes, rates and reports checks all at once."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import Field

from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Data
from rto_mcp.core.prompts import render
from rto_mcp.core.text import shorten
from rto_mcp.reasoning.search import Search
from rto_mcp.reasoning.tree import Action, Candidate, CheckOutcome, SearchTask

INSTRUCTIONS = Path(__file__).with_name("prompts") / "caller.md"
MAX_TRIED = 8
REMINDER = 80
"""Characters that are enough to recall to the caller a text that it has already seen."""


class Assignment(Data):
    """A task, with all that the caller needs to do it."""

    action: Action
    parent: int
    count: int
    """The most candidates that are wanted."""
    path: list[str]
    answer: str = ""
    """The answer to challenge or improve, with its `check` and its `objection`."""
    check: CheckOutcome | None = None
    objection: str = ""
    already_tried: list[str] = Field(default_factory=list)
    failed_checks: list[str] = Field(default_factory=list)


def begin(search: Search) -> None:
    search.ask()


def advance(search: Search, candidates: Sequence[Candidate], stop: bool = False) -> None:
    """Take one round's candidates, then set the next tasks or end the search."""
    if not (candidates or stop):
        raise InputError("`candidates` is empty; send at least one, or set `stop` to end with the best so far")
    if candidates:
        read = [_as_meant(search, candidate) for candidate in candidates]
        if any(_outdates_a_rating(search, candidate) for candidate in read):
            raise InputError(
                "an `objection` needs a new `rating`, which says how much of the answer it leaves standing. "
                "Nothing was recorded; send them all again, with any better answer as a further candidate"
            )
        search.tell(_as_one_chain(read) if search.limits.method == "cot" else read)
    if stop:
        return search.end("stopped")
    left = _rounds_left(search)
    if left > 0 and search.ask(last=left == 1):
        return
    if search.escalate():
        search.ask()
    else:
        search.end("settled" if left > 0 or search.limits.method == "cot" else "rounds")


def assignments(search: Search, brief: bool = False) -> list[Assignment]:
    """`brief` is for a caller that has just sent a round, and so remembers what it wrote."""
    return [_assignment(search, task, _reminder if brief else str) for task in search.tasks]


def instructions(search: Search, brief: bool = False) -> str:
    """What to send next, in words. `brief` explains only the kinds of task that are new."""
    actions = {task.action for task in search.tasks} - set(search.asked if brief else ())
    return " ".join(render(INSTRUCTIONS, actions=actions, brief=brief, chain=search.limits.method == "cot").split())


def standing(search: Search, brief: bool = False) -> dict[str, object]:
    """The problem, and the best answer so far."""
    show, best = _reminder if brief else str, search.best
    held = {"best_so_far": show(best.answer), "confidence": search.confidence} if best else {}
    return {"problem": show(search.problem.statement()), **held}


def _reminder(text: str) -> str:
    return shorten(text, REMINDER)


def _as_meant(search: Search, candidate: Candidate) -> Candidate:
    """To send a challenged answer again is to judge it."""
    challenged = {task.parent for task in search.tasks if task.action == "challenge"}
    for node in search.tree.same_answers(candidate.answer):
        if node.id in challenged:
            return candidate.model_copy(update={"parent": node.id, "steps": [], "answer": ""})
    return candidate


def _outdates_a_rating(search: Search, candidate: Candidate) -> bool:
    """Only the caller can tell a fatal objection from a slight one, unless a check decides."""
    is_decided = candidate.check and (candidate.check.settles or not candidate.check.passed)
    is_known = candidate.is_judgement or search.tree.same_answers(candidate.answer)
    return bool(candidate.objection and candidate.rating is None and is_known and not is_decided)


def _rounds_left(search: Search) -> int:
    """A search that still has no answer gets one round more, to finish."""
    left = search.limits.rounds - search.rounds_in_mode
    return 1 if left == 0 and search.best is None else left


def _as_one_chain(candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    """Steps that are listed before the answer of a chain lead to it. They are not alternatives to it."""
    *leading, last = candidates
    if last.is_judgement or any(each.answer or each.check or each.is_judgement for each in leading):
        return candidates
    return [last.model_copy(update={"steps": [step for candidate in candidates for step in candidate.steps]})]


def _assignment(search: Search, task: SearchTask, show: Callable[[str], str]) -> Assignment:
    node, failures = search.tree.nodes[task.parent], search.failures_for(task)
    refuted = {failure.text for failure in failures}
    return Assignment(
        action=task.action,
        parent=task.parent,
        count=task.count,
        path=[show(step) for step in search.tree.path(node)],
        answer=show(node.answer),
        check=node.outcome,
        objection=show(node.objection),
        already_tried=[show(text) for text in search.tried_for(task) if text not in refuted][-MAX_TRIED:],
        failed_checks=[f"{show(failure.text)}: {show(failure.feedback) or 'failed'}" for failure in failures],
    )
