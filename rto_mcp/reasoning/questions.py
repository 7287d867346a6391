"""The requests that a search makes of a model. Each one states the whole problem and the whole path."""

from pathlib import Path
from typing import Any

from rto_mcp.core.prompts import render
from rto_mcp.llm.base import REPLY_TOKENS, Request
from rto_mcp.llm.structured import NUMBER, TEXT, object_schema
from rto_mcp.reasoning.search import Search
from rto_mcp.reasoning.tree import Candidate, SearchTask

PROMPTS = Path(__file__).with_name("prompts")
MAX_TRIED = 20

SHAPES = {
    "propose": object_schema(candidates={"type": "array", "items": object_schema(step=TEXT, answer=TEXT)}),
    "finish": object_schema(steps={"type": "array", "items": TEXT}, answer=TEXT, confidence=NUMBER),
    "rate_step": object_schema(rating=NUMBER),
    "rate_answer": object_schema(verdict=TEXT, rating=NUMBER),
}


def to_propose(search: Search, task: SearchTask) -> Request:
    position = _position(search, task, tried=search.tried_for(task)[-MAX_TRIED:], failures=search.failures_for(task))
    if task.action == "finish":
        return _request("finish", position, max_tokens=REPLY_TOKENS, temperature=0.7, thinking=True)
    return _request("propose", position, max_tokens=6144, temperature=0.7, thinking=False)


def to_rate(search: Search, task: SearchTask, candidate: Candidate) -> Request:
    """Each candidate is judged alone, by a call that did not write it."""
    name = "rate_answer" if candidate.answer else "rate_step"
    return _request(
        name, _position(search, task, candidate=candidate), max_tokens=4096, temperature=0.1, thinking=False
    )


def _position(search: Search, task: SearchTask, **details: object) -> str:
    values = {"tried": [], "failures": [], "candidate": None, **details}
    path = search.tree.path(search.tree.nodes[task.parent])
    return render(PROMPTS / "position.md", problem=search.problem.statement(), path=path, task=task, **values)


def _request(name: str, position: str, **options: Any) -> Request:
    return Request(system=render(PROMPTS / f"{name}.md"), messages=[position], json_schema=SHAPES[name], **options)
