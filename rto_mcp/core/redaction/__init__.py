"""Find secrets, and mask them in text that is shown, stored, or sent to a judge or rewriter.

A secret is known by its own form (`tokens`), by the name that it is given (`assignments`, `records`), or by its place
in an address, a header or a command (`places`, `tables`). Mask a text before cutting it, or cut it with `redact_part`:
a value without its name, or half of a key, is no longer known.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, TypeVar

from pydantic import BaseModel

from rto_mcp.core.redaction import assignments, names, tables, tokens
from rto_mcp.core.redaction.places import PLACES
from rto_mcp.core.redaction.values import MASK, Confidence, Stretch, confidence_in
from rto_mcp.core.text import shorten, without_escapes

__all__ = [
    "MASK",
    "Confidence",
    "Secret",
    "find_secrets",
    "masked_line",
    "redact",
    "redact_part",
    "redact_value",
    "redacted",
]

M = TypeVar("M", bound=BaseModel)

_BEFORE, _AFTER = 8000, 1000
"""How far around a part of a text to look for a secret that reaches into it. The longest private key is shorter."""
_SHORT = 3000
"""Such a text is read whole, so that one reading serves every quote from it."""
_SHORTEST = 7
_REREAD = 40
"""How much of a find is still searched for cues: what was taken for a value may be the name of the next."""

_END_OF_WORD = re.compile(r"[^\w+/=-]", re.ASCII)
_SPELT_COLOUR = re.compile(r"(?:\\+(?:u001[bB]|x1[bB]|033|e)|\^\[)\[[\d;]{0,20}[mK]")

_Finder = Callable[[str, int], list[Stretch]]
_CUED: list[tuple[str, _Finder]] = [
    *((place.cues, place.find) for place in PLACES),
    ("cookie", tables.cookies),
    ("pass secret token key", tables.column),
    (assignments.CUES, assignments.find),
]
"""A cue is a word in lower case, and may end with a look-ahead, which then holds for all that share the word."""


@cache
def _cues() -> tuple[re.Pattern[str], dict[str, list[_Finder]]]:
    """One pattern for all the cues, which tests each first letter only once, and what to try at each."""
    finders: dict[str, list[_Finder]] = {}
    guards: dict[str, str] = {}
    for cues, finder in _CUED:
        for word, mark, guard in (cue.partition("(?") for cue in cues.split()):
            finders.setdefault(word, []).append(finder)
            guards[word] = mark + guard or guards.get(word, "")
    groups = groupby(sorted(finders, reverse=True), lambda word: word[0])
    ends = {first: "|".join(re.escape(word[1:]) + guards[word] for word in words) for first, words in groups}
    return re.compile("|".join(f"{re.escape(first)}(?:{rest})" for first, rest in ends.items())), finders


@dataclass(frozen=True, slots=True)
class Secret:
    """`start` and `end` count in the text without its colour codes."""

    start: int
    end: int
    value: str = field(repr=False)
    kind: str
    """What it was taken for, in words that may be shown: `private key`, `password in an address`, `DB_PASSWORD`."""
    confidence: Confidence
    """`certain`: a private key, or a key in a vendor's own format. `likely`: a random value, named or placed as a
    secret. `possible`: all else that is masked, such as a guessable password, an example, or a nameless random string.
    """


def find_secrets(text: str) -> list[Secret]:
    """What `redact` would mask, in order and without overlaps."""
    text = without_escapes(text)
    found = []
    for start, end, kind, at_best in _spans(text):
        found.append(Secret(start, end, text[start:end], kind, confidence_in(text[start:end], at_best)))
    return found


def redact(text: str) -> str:
    """The text without colour codes, and with each secret replaced by `[secret]`."""
    text = without_escapes(text)
    return _masked(text, _spans(text), 0, len(text))


def redact_part(text: str, start: int, end: int) -> str:
    """`text[start:end]` as it stands in `redact(text)`. It reads only the text near by, up to a word's end."""
    first, last = max(0, start - _BEFORE), _END_OF_WORD.search(text, end)
    around = without_escapes(text if len(text) <= _SHORT else text[first : last and last.start() + _AFTER])
    if not (spans := _recent_spans(around)) and "\x1b" not in text:
        return text[start:end]
    return _masked(around, spans, *(len(without_escapes(text[first:edge])) for edge in (start, end)))


def masked_line(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters, masked before it is cut."""
    line = redact_part(text, 0, limit * 20)
    return shorten(line if len(text) <= limit * 20 else line.ljust(limit * 20 + 1), limit)


def redact_value(value: Any, name: str = "") -> Any:
    """Mask every string of a JSON value, its keys too, and the whole of a field that is named as a secret."""
    if isinstance(value, str):
        if name and names.holds_secret(name, value):
            return MASK
        return value if names.is_public(name) and tokens.is_nameless(value) else redact(value)
    if isinstance(value, int):
        return MASK if name and names.holds_secret(name, str(value)) and not names.is_pass(name) else value
    if isinstance(value, dict):
        label = str(next(filter(None, map(value.get, ("name", "key", "Name", "Key"))), name))[:100]
        masked: dict[Any, Any] = {}
        for key, item in value.items():
            shown = redact(key) if isinstance(key, str) else key
            shown = f"{shown} {len(masked) + 1}" if shown in masked else shown
            masked[shown] = redact_value(item, label if key in ("value", "Value") else str(key))
        return masked
    if isinstance(value, list | tuple):
        return [redact_value(item, name) for item in _masked_arguments(value)]
    return value


def redacted(model: M) -> M:
    """A copy of a model with its secrets masked."""
    return type(model).model_validate(redact_value(model.model_dump()))


def _masked_arguments(items: list[Any] | tuple[Any, ...]) -> Iterable[Any]:
    """The words of a command are read together, since one says what the next is."""
    if not all(isinstance(item, str) for item in items) or not any(item.startswith("-") for item in items):
        return items
    words = [without_escapes(item) for item in items]
    line, start = " ".join(words), 0
    spans = _spans(line)
    for number, word in enumerate(words if spans else ()):
        words[number] = _masked(line, spans, start, start + len(word))
        start += len(word) + 1
    return words


def _masked(text: str, spans: list[Stretch], start: int, end: int) -> str:
    parts = []
    for span in spans:
        if span.end > start and span.start < end:
            parts += [text[start : span.start], MASK]
            start = span.end
    return "".join(parts) + text[start:end]


def _spans(text: str) -> list[Stretch]:
    """Finds that overlap become one, which is called what the surer of them is."""
    if len(text) < _SHORTEST:
        return []
    if any(map(text.__contains__, ("1b[", "1B[", "33[", "\\e[", "^[["))):
        text = _SPELT_COLOUR.sub(lambda code: " " * len(code[0]), text)
    merged: list[Stretch] = []
    for span in sorted([*tokens.find(text), *_after_cues(text)]):
        if merged and span.start < merged[-1].end:
            surer = min(merged[-1], span, key=lambda each: each.at_best)  # the words happen to sort by sureness
            merged[-1] = surer._replace(start=merged[-1].start, end=max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


_recent_spans = lru_cache(maxsize=32)(_spans)


def _after_cues(text: str) -> Iterator[Stretch]:
    """One pass finds the words that may lead to a secret. What follows each is read only so far, or else is masked and
    skipped, so the time is linear whatever the text.
    """
    pattern, finders = _cues()
    masked = range(0)
    for cue in pattern.finditer(text.replace("İ", "I").lower()):  # the one letter whose lower case is longer
        for finder in finders[cue[0]] if cue.start() not in masked else ():
            if found := finder(text, cue.start()):
                masked = range(found[0].start, found[-1].end - _REREAD)
                yield from found
                break
