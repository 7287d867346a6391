"""Count the signs of difficulty in a request."""

import math
import re
from collections import defaultdict

from rto_mcp.reasoning.complexity.focus import sentences_of
from rto_mcp.reasoning.complexity.lexicon import UNSPACED, Hit
from rto_mcp.reasoning.complexity.sentences import (
    CLAUSE,
    NUMBER,
    OPEN_ENDED,
    PRESSURES,
    TRIVIAL,
    ScoredSentence,
    leads,
)

MOST = 5
"""Further terms of one kind say nothing new."""
ORDINARY_WORDS = 30

AMPLIFIERS = ("constraint", "qualifier", "stakes", "scale", "large", "numbers", "steps", "parts")
COUNTED_AS = {
    "wording": "mechanical",
    "explain": "routine",
    "product": "routine",
    "decided": "routine",
    "errand": "routine",
    "sequence": "steps",
}

_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(rf"[^\s{UNSPACED}]+")


def measure(request: str) -> dict[str, float]:
    """The strength of each kind of sign. Each repetition adds less."""
    sentences = sentences_of(request)
    text = " ".join(sentence.text for sentence in sentences)
    polite = " ".join(hit.term for sentence in sentences for hit in sentence.hits if hit.kind == "request")
    words = max(_words(text) - _words(polite), 1)
    counts = _count_terms(sentences)
    counts["exploration"] += any(sentence.offers_a_choice for sentence in sentences)
    counts["diagnosis"] += counts["why"] / 2
    counts["product"] = any(sentence.orders_a_product for sentence in sentences)
    counts["parts"] = max((len(CLAUSE.findall(sentence.text)) for sentence in sentences), default=0)
    counts["numbers"] = sum(1 if len(number) > 1 else 0.5 for number in set(NUMBER.findall(text)))
    counts["code"] = text.count("`")
    # A long text holds some terms by chance.
    density = min(1, math.sqrt(ORDINARY_WORDS / words))
    strengths = {kind: math.log2(1 + min(count, MOST) * density) for kind, count in counts.items()}
    # Conditions and stakes make an open problem harder, while a routine task with conditions stays routine.
    openness = min(1, sum(counts[kind] for kind in OPEN_ENDED) * density)
    pressure = max(openness, min(1, _conditions(counts) * density / 4))
    strengths |= {kind: strengths.get(kind, 0) * pressure for kind in AMPLIFIERS}
    strengths["routine"] = min(1, counts["routine"]) * (1 - openness)
    # Few words mark an errand, but an open problem can be put in as few.
    return strengths | {"open": openness, "length": max(math.log2(min(max(words, 4), 16) / 4), openness)}


def _words(text: str) -> float:
    return len(_WORD.findall(text)) + len(_UNSPACED.findall(text)) / 2


def _conditions(counts: defaultdict[str, float]) -> float:
    """In work of no familiar kind, each quantity and each further clause is likely to be one more condition."""
    is_familiar = any(counts[kind] for kind in ("routine", "lookup", "mechanical", "reply", "code"))
    implied = 0 if is_familiar else (counts["numbers"] + counts["parts"] + counts["qualifier"]) / 2
    return sum(counts[kind] for kind in PRESSURES) + implied


def _count_terms(sentences: list[ScoredSentence]) -> defaultdict[str, float]:
    weights: dict[tuple[str, str], float] = {}
    for sentence in sentences:
        shares = _shares(sentence)
        for hit in sentence.hits:
            weight = shares.get(hit.kind, 1) * _prominence(hit)
            weights[hit.kind, hit.term] = max(weights.get((hit.kind, hit.term), 0), weight)
    counts = defaultdict[str, float](float)
    for (kind, _), weight in weights.items():
        counts[COUNTED_AS.get(kind, kind)] += weight
    return counts


def _shares(sentence: ScoredSentence) -> dict[str, float]:
    """The kinds of term that count for less in this sentence."""
    shares: dict[str, float] = dict.fromkeys(TRIVIAL, sentence.is_trivial)
    shares["product"] = not sentence.is_trivial
    if sentence.orders_a_product:
        shares |= dict.fromkeys(("action", "exploration", "diagnosis", "search", "domain", "constraint"), 0.5)
    elif not sentence.asks:
        shares["exploration"] = 0.5
    # To look up or explain a hard subject is not to work in it.
    if (
        sentence.is_trivial or sentence.only_inquires or "explain" in sentence.kinds
    ) and not sentence.kinds & OPEN_ENDED:
        shares["domain"] = 0
    return shares


def _prominence(hit: Hit) -> float:
    """Mentioning a plan is not asking for one, and "now" or "just" marks a follow-up mostly at the start."""
    if hit.is_everyday and hit.kind in ("domain", "large"):
        return 0.5
    if hit.kind not in ("action", "reply") or leads(hit):
        return 1
    return 0.25 if hit.kind == "action" and hit.only_mentions else 0.5
