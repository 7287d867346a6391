"""Read a model's replies: the JSON that was asked for or, from a model that ignores the request, plain text."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from rto_mcp.core.errors import InputError
from rto_mcp.llm.base import Reply
from rto_mcp.llm.structured import UnusableReply, answer_in, json_values
from rto_mcp.reasoning.candidates import MAX_STEPS, Written, listed, proposal
from rto_mcp.reasoning.ratings import labelled_rating, rating_in, read_rating
from rto_mcp.reasoning.tree import Candidate

_FLAGS = re.IGNORECASE | re.MULTILINE | re.VERBOSE
_ANSWER = re.compile(
    r"""
      (?:^[ \#*]{0,8}|(?<=[.!]\ ))(?:the\ )?(?:final\ )?answer(?:\**:\**|\ is:?)   # a label
    | ^[ \#*]{0,8}(?:final\ )?solution\**:\**
    | ^[ \#*]{1,8}(?:final\ )?(?:answer|solution)[ *]{0,4}$                        # a heading
    """,
    _FLAGS,
)
_CONFIDENCE = re.compile(
    r"""
      # At the very end, under any of its names.
      (?:^[ \#*]{0,8}|(?<=[.!]\ )|,?\ \(|,\ (?=confidence))(?:confidence|rating|score)\**:[^\n]{0,200}\s{0,9}\Z
      # Anywhere else, only as a line or a section that holds just the figure. Indented, it is part of the answer.
    | ^(?:\#{1,4}\ )?\**confidence[*:\s]{1,8}[\d.,/%]{1,12}\**\ *$
    """,
    _FLAGS,
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,200}+\}){1,200}+)\}")
_ITEM = re.compile(
    r"^(?:[-*•] |\d{1,2}[.)] |\**(?:step|thought|candidate|option) ?\d{0,2}[:.]\**)", re.IGNORECASE | re.MULTILINE
)
_OUR_JSON = re.compile(r'\{\s*"(?:candidates|steps?|answer|verdict|rating)"\s*:')


def read_proposals(reply: Reply) -> list[Candidate]:
    """Alternatives to each other. What a proposer says of their ratings or checks is dropped."""
    text = _usable_text(reply)
    for value in _our_values(text):
        if candidates := _proposals(listed(value)):
            return candidates
    _refuse_broken_json(text)
    if _ANSWER.search(text) or _BOXED.search(text):
        return [_prose_chain(text)]
    return _proposals(_items(text)) or [_prose_chain(text)]


def read_chain(reply: Reply) -> Candidate:
    """Steps that follow each other, with their answer and the model's confidence in it."""
    text = _usable_text(reply)
    for item in (item for value in _our_values(text) for item in listed(value)):
        for candidate in _proposals([item]):
            if candidate.answer:
                candidate.rating = read_rating(Written.of(item).rating)
                return candidate
    _refuse_broken_json(text)
    candidate = _prose_chain(text)
    if confidence := _CONFIDENCE.search(text):
        candidate.rating = labelled_rating(confidence[0])
    return candidate


def read_judgement(reply: Reply) -> float:
    text = _usable_text(reply)
    given = [Written.of(value).rating for value in json_values(text) if isinstance(value, Mapping)]
    if not given:
        _refuse_broken_json(text)
    rating = read_rating(given[0]) if given else rating_in(text)
    if rating is None:
        raise UnusableReply("a rating could not be read as a number from 0 to 1")
    return rating


def _usable_text(reply: Reply) -> str:
    if (text := answer_in(reply)) in ("", "[]", "{}", "null"):
        raise UnusableReply("a reply was empty")
    return text


def _our_values(text: str) -> Iterator[Any]:
    """The JSON that holds candidates, as opposed to JSON that is part of an answer."""
    for value in json_values(text):
        head = value[0] if isinstance(value, list) and value else value
        if isinstance(head, Mapping):
            if Written.of(head).holds_candidates:
                yield value
        elif isinstance(head, str) and text.startswith(("[", "```")):
            yield value


def _proposals(items: list[Any]) -> list[Candidate]:
    candidates = []
    for item in items:
        with suppress(InputError):
            candidates.append(proposal(item))
    return candidates


def _refuse_broken_json(text: str) -> None:
    if _OUR_JSON.search(text):
        raise UnusableReply("a reply's JSON was incomplete, or lacked what was asked for")


def _prose_chain(text: str) -> Candidate:
    """What follows the last "Answer:" is the answer. With no such label a boxed result is, or else the whole text."""
    text = _CONFIDENCE.sub("", text)
    labels = list(_ANSWER.finditer(text))
    before, answer = (text[: labels[-1].start()], text[labels[-1].end() :]) if labels else ("", text)
    if not labels and (boxed := _BOXED.findall(text)):
        before, answer = text, boxed[-1]
    if not (answer := answer.strip()):
        raise UnusableReply("a reply held no answer")
    if labels and "\n" not in answer:
        answer = re.sub(r"\A\*\*(.+)\*\*\Z", r"\1", answer.removesuffix("."))
    return Candidate(steps=_items(before)[-MAX_STEPS:], answer=answer)


def _items(text: str) -> list[str]:
    """The items of a list without the words that introduce it, or else the text whole."""
    parts = _ITEM.split(text)
    return [part.strip() for part in parts[1:] or parts if part.strip()]
