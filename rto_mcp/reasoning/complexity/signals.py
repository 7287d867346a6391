"""Count the signs of difficulty in a request."""

import math
import re
from collections import Counter
from typing import NamedTuple

from rto_mcp.reasoning.complexity.lexicon import UNSPACED, Hit, hits

MOST = 5
"""Further terms of one kind say nothing new."""
OPENING = 4
"""A verb among this many first words makes a sentence an order."""

OPEN_ENDED = {"action", "exploration", "diagnosis", "search", "effort"}
TRIVIAL = {"lookup", "mechanical"}
ORDERS = {"action", "routine", "exploration", "diagnosis", "search", "mechanical"}

_SENTENCE = re.compile(r"(?:[^.?!:\n。？！：]|[.:](?=\S))++[.?!:。？！：]?")
_CLAUSE = re.compile(r"(?<!\d),|,(?!\d)|[;，、；]")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(rf"[^\s{UNSPACED}]+")
_NUMBER = re.compile(r"(?<![\w.])\d++(?:[.,:]\d++)*+|(?<=[^\x00-\x7f])\d++")


class Sentence(NamedTuple):
    text: str
    hits: list[Hit]

    @property
    def kinds(self) -> set[str]:
        return {hit.kind for hit in self.hits}

    @property
    def asks(self) -> bool:
        """A question or an order, as opposed to background. Where the verb comes last, any place counts."""
        anywhere = bool(_UNSPACED.search(self.text))
        orders = (hit.kind in ORDERS and (anywhere or hit.position < OPENING) for hit in self.hits)
        return self.text.endswith(("?", "？")) or any(orders)

    @property
    def is_trivial(self) -> bool:
        return bool(self.kinds & TRIVIAL) and not self.kinds & OPEN_ENDED


def measure(request: str) -> dict[str, float]:
    """The strength of each kind of term, and of the request's size. Each repetition adds less."""
    sentences = _what_matters([_read(text.strip()) for text in _SENTENCE.findall(request) if text.strip()])
    text = " ".join(sentence.text for sentence in sentences)
    distinct = {(hit.kind, hit.term) for sentence in sentences for hit in sentence.hits if _counts(hit, sentence)}
    counts = Counter(kind for kind, _ in distinct)
    counts["numbers"] = len(set(_NUMBER.findall(text)))
    counts["clauses"] = len(_CLAUSE.findall(text))
    words = len(_WORD.findall(text)) + len(_UNSPACED.findall(text)) / 2
    strengths = {kind: math.log2(1 + min(count, MOST)) for kind, count in counts.items()}
    return strengths | {"length": math.log2(min(max(words, 4), 48) / 4)}


def _read(text: str) -> Sentence:
    """What follows a "do not" in its clause is not asked for."""
    found: list[Hit] = []
    for clause in _CLAUSE.split(text):
        negated = False
        for hit in hits(clause):
            negated |= hit.kind == "negation"
            if not (negated and hit.kind in ORDERS):
                found.append(hit)
    return Sentence(text, found)


def _counts(hit: Hit, sentence: Sentence) -> bool:
    """ "What is the best design" is no look-up, and "remove the race" no mechanical edit."""
    return hit.kind not in TRIVIAL or sentence.is_trivial


def _what_matters(sentences: list[Sentence]) -> list[Sentence]:
    """When all that is asked is trivial, the story around it and the text that it is applied to do not count."""
    asked = []
    for sentence in sentences:
        if sentence.asks or (sentence.is_trivial and sentence.text.endswith((":", "："))):
            asked.append(sentence)
            if sentence.is_trivial and sentence.text.endswith((":", "：")):
                break
    return asked if asked and all(sentence.is_trivial for sentence in asked) else sentences
