"""Count the signs of difficulty in a request."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

from rto_mcp.reasoning.complexity.lexicon import UNSPACED, Hit, hits

MOST = 5
"""Further terms of one kind say nothing new."""
ORDINARY_WORDS = 30
OPENING = 4
"""A verb among this many first words makes a sentence an order."""

OPEN_ENDED = {"action", "exploration", "diagnosis", "search", "effort"}
TRIVIAL = {"lookup", "mechanical"}
AMPLIFIERS = ("constraint", "qualifier", "stakes", "scale", "numbers", "steps")
PRESSURES = ("constraint", "domain", "stakes")
ORDERS = {"action", "routine", "exploration", "diagnosis", "search", "mechanical"}

_SENTENCE = re.compile(r"(?:[^.?!:\n。？！：]|[.:](?=\S))++[.?!:。？！：]?")
_CLAUSE = re.compile(r"(?<!\d),|,(?!\d)|[;，、；]")
_CODE = re.compile(r"`|[a-z]_[a-z]|\w\.(?:py|[jt]sx?|go|rs|md|json|ya?ml|toml|html|css)\b|\w\(\)|\s(?:--|[@/])\w")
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
    def is_question(self) -> bool:
        return self.text.endswith(("?", "？"))

    @property
    def asks(self) -> bool:
        """A question or an order, as opposed to background."""
        orders = [hit for hit in self.hits if hit.kind in ORDERS]
        return self.is_question or (any(map(self.leads_with, orders)) and not orders[0].is_participle)

    @property
    def offers_a_choice(self) -> bool:
        return self.is_question and "choice" in self.kinds and not self.kinds & {"lookup", "reply"}

    @property
    def is_trivial(self) -> bool:
        kinds = self.kinds
        if not kinds & TRIVIAL or kinds & {*OPEN_ENDED, "why"} or self._orders_work():
            return False
        return "lookup" in kinds or sum(hit.kind in PRESSURES for hit in self.hits) < 2

    def leads_with(self, hit: Hit) -> bool:
        """In the scripts without spaces the verb may come last, so any place counts."""
        return (hit.position < OPENING and not hit.is_participle) or bool(_UNSPACED.match(hit.term))

    def _orders_work(self) -> bool:
        """True of "write a function to remove duplicates", and not of "fix the typo"."""
        trivial = next(hit for hit in self.hits if hit.kind in TRIVIAL)
        before = [hit for hit in self.hits[: self.hits.index(trivial)] if hit.kind == "routine"]
        return len(before) > 1 or any(not 0 < trivial.position - hit.position < OPENING for hit in before)


def measure(request: str) -> dict[str, float]:
    """The strength of each kind of sign. Each repetition adds less."""
    sentences = _what_matters([_read(text.strip()) for text in _SENTENCE.findall(request) if text.strip()])
    text = " ".join(sentence.text for sentence in sentences)
    words = max(len(_WORD.findall(text)) + len(_UNSPACED.findall(text)) / 2, 1)
    counts = _count_terms(sentences)
    counts["exploration"] += any(sentence.offers_a_choice for sentence in sentences)
    counts["diagnosis"] += counts["why"] / 2
    counts["numbers"] = len(set(_NUMBER.findall(text)))
    counts["code"] = len(_CODE.findall(text))
    # A long text holds some terms by chance.
    density = min(1, math.sqrt(ORDINARY_WORDS / words))
    strengths = {kind: math.log2(1 + min(count, MOST) * density) for kind, count in counts.items()}
    # Conditions and stakes make an open problem harder, while a routine task with conditions stays routine.
    openness = min(1, sum(counts[kind] for kind in OPEN_ENDED) * density)
    pressure = max(openness, min(1, sum(counts[kind] for kind in PRESSURES) * density / 4))
    strengths |= {kind: strengths.get(kind, 0) * pressure for kind in AMPLIFIERS}
    strengths["routine"] = min(1, counts["routine"]) * (1 - openness)
    return strengths | {"open": openness, "length": math.log2(min(max(words, 4), 16) / 4)}


def _count_terms(sentences: list[Sentence]) -> defaultdict[str, float]:
    weights: dict[tuple[str, str], float] = {}
    for sentence in sentences:
        for hit in sentence.hits:
            weights[hit.kind, hit.term] = max(weights.get((hit.kind, hit.term), 0), _weight(hit, sentence))
    counts = defaultdict[str, float](float)
    for (kind, _), weight in weights.items():
        counts[kind] += weight
    return counts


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


def _weight(hit: Hit, sentence: Sentence) -> float:
    """Asking for the best design is no look-up, and mentioning a plan is not asking for one."""
    if hit.kind in TRIVIAL:
        return sentence.is_trivial
    if hit.kind == "action":
        return 1 if sentence.leads_with(hit) else 0.5
    return 0.5 if hit.kind == "exploration" and not sentence.asks else 1


def _what_matters(sentences: list[Sentence]) -> list[Sentence]:
    """When all that is asked is trivial, the story around it and the text that it is applied to do not count."""
    asked = []
    for sentence in sentences:
        if sentence.asks or (sentence.is_trivial and sentence.text.endswith((":", "："))):
            asked.append(sentence)
            if sentence.is_trivial and sentence.text.endswith((":", "：")):
                break
    if not asked or not all(sentence.is_trivial for sentence in asked):
        return sentences
    if _is_word_problem(asked, sentences):
        return [Sentence(text, [_as_work(hit) for hit in found]) for text, found in sentences]
    return asked


def _is_word_problem(asked: list[Sentence], sentences: list[Sentence]) -> bool:
    """A closing "how many" or "who" is no look-up when quantities or conditions lead up to it."""
    given = [sentence for sentence in sentences if sentence not in asked]
    numbers = sum(len(_NUMBER.findall(sentence.text)) for sentence in given)
    conditions = sum(hit.kind in ("constraint", "search") for sentence in given for hit in sentence.hits)
    return asked == sentences[-1:] and "mechanical" not in asked[0].kinds and (numbers >= 2 or conditions >= 3)


def _as_work(hit: Hit) -> Hit:
    return hit._replace(kind="routine") if hit.kind == "lookup" else hit
