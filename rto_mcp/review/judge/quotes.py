"""Check the judge's quotes against the steps that it cites. What is kept is the trace's own wording."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from rto_mcp.analysis.evidence import MAX_QUOTE
from rto_mcp.core.findings import Pattern
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step, strings
from rto_mcp.review.judge.verdict import Citation, Proposal

SHORTEST_QUOTE = 4
"""Fewer characters would be found in almost any step, unless they are the whole of it."""

_ELLIPSIS = re.compile(r"\[?(?:\.{3}|…)\]?")
_MARKS = "\"'`“”‘’ \n"


def verified(proposal: Proposal, steps: Sequence[Step]) -> Pattern | None:
    """The finding with those of its quotes that hold, or None if none does. `steps` are the masked ones."""
    found = dict.fromkeys(hit for citation in proposal.citations for hit in _locate(citation, steps))
    if not found or proposal.type is None:
        return None
    numbers = sorted({number for number, _ in found})
    return Pattern(
        type=proposal.type,
        severity=proposal.severity,
        description=shorten(redact(proposal.description), 500) or proposal.type.replace("_", " ").capitalize(),
        suggestion=shorten(redact(proposal.suggestion), 500),
        confidence=proposal.confidence,
        evidence=[words[:MAX_QUOTE] for _, words in found],
        steps=numbers,
        turn_indices=sorted({steps[number].turn for number in numbers}),
        rule="judge",
        origin="judge",
    )


def _locate(citation: Citation, steps: Sequence[Step]) -> list[tuple[int, str]]:
    for step in _cited(citation, steps):
        for parts in _readings(citation.quote, step):
            matches = [_find(part, step) for part in parts]
            if matches and all(matches):
                return [(step.index, words) for words in matches]
    return []


def _cited(citation: Citation, steps: Sequence[Step]) -> Sequence[Step]:
    """Turns are loose, since a result belongs to one turn and is read in the next."""
    if citation.steps:
        return [steps[number] for number in citation.steps if 0 <= number < len(steps)]
    if citation.turns:
        near = [step for step in steps if {step.turn - 1, step.turn + 1, step.index} & set(citation.turns)]
        return [step for step in steps if step.turn in citation.turns] + near
    return steps


def _readings(quote: str, step: Step) -> Iterator[list[str]]:
    """What the quote may mean, most literal first. Each reading is a list of parts that must all be in the step."""
    yield [quote.strip()]
    bare = quote.strip(_MARKS)
    yield [bare]
    with suppress(ValueError):
        yield [json.loads(f'"{bare}"')]
    yield [part for piece in _ELLIPSIS.split(bare) if (part := piece.strip(_MARKS))]
    if step.call and _squeezed(bare) in _squeezed(step.call.name + json.dumps(step.call.input, ensure_ascii=False)):
        yield sorted((value for value in strings(step.call.input) if value and value in quote), key=len)[-1:]


def _find(words: str, step: Step) -> str:
    """The step's own spelling of the words, which may differ in white space and case."""
    texts = list(step.texts())
    if len(words) < SHORTEST_QUOTE:
        return words if words in map(str.strip, texts) else ""
    if any(words in text for text in texts):
        return words
    loose = re.compile(r"\s++".join(map(re.escape, words.split())), re.IGNORECASE)
    return next((match[0] for text in texts if (match := loose.search(text))), "")


def _squeezed(text: str) -> str:
    return re.sub(r"\W+", "", text)
