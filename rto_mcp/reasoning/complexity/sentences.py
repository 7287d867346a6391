"""Read a request sentence by sentence: what each asks for, and which of them matter."""

import re
from typing import NamedTuple

from rto_mcp.reasoning.complexity.lexicon import Hit, hits, is_english

OPENING = 4
"""A verb among this many first words of a clause makes it an order."""

OPEN_ENDED = {"action", "exploration", "diagnosis", "search", "effort"}
TRIVIAL = {"lookup", "mechanical", "wording"}
PRESSURES = {"constraint", "domain", "stakes"}
ORDERS = {"action", "routine", "explain", "exploration", "diagnosis", "search", "mechanical"}
BEFORE_A_VERB = {"to", "just", "please", "and", "then"}

NUMBER = re.compile(r"(?<![\w.])\d++(?:[.,:]\d++)*+|(?<=[^\x00-\x7f])\d++")
CLAUSE = re.compile(r"(?<!\d),|,(?!\d)|[;，、；]")
_SENTENCE = re.compile(r"(?:[^.?!:\n。？！：]|[.:](?=\S))++[.?!:。？！：]?")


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
    def introduces(self) -> bool:
        return self.text.endswith((":", "："))

    @property
    def asks(self) -> bool:
        """A question or an order, as opposed to background."""
        orders = [hit for hit in self.hits if hit.kind in ORDERS]
        return self.is_question or (any(map(leads, orders)) and not orders[0].is_participle)

    @property
    def offers_a_choice(self) -> bool:
        return self.is_question and "choice" in self.kinds and not self.kinds & {"lookup", "reply"}

    @property
    def orders_a_product(self) -> bool:
        """In "write a script that compares prices", it is the script that has to compare."""
        return self._opens_with({"routine"}, "product")

    @property
    def edits_wording(self) -> bool:
        """In "fix the spelling of architecture", the hard word is only text."""
        goes_on = any(hit.kind in ORDERS and hit.previous in ("and", "then") for hit in self.hits)
        return self._opens_with({"routine", "mechanical"}, "wording") and not (goes_on or CLAUSE.search(self.text))

    @property
    def is_trivial(self) -> bool:
        kinds = self.kinds
        if not kinds & TRIVIAL or kinds & {*OPEN_ENDED, "why"} or self._orders_work():
            return False
        return "lookup" in kinds or sum(hit.kind in (*PRESSURES, "scale") for hit in self.hits) < 2

    def _opens_with(self, verbs: set[str], noun: str) -> bool:
        """Whether the first order is one of `verbs`, and the `noun` that follows it is its object."""
        verb = next((hit for hit in self.hits if hit.kind in ORDERS), None)
        if verb is None or verb.kind not in verbs or not leads(verb):
            return False
        return any(hit.kind == noun and 0 < hit.position - verb.position <= OPENING for hit in self.hits)

    def _orders_work(self) -> bool:
        """True of "write a function to remove duplicates", and not of "fix the typo"."""
        trivial = next(hit for hit in self.hits if hit.kind in TRIVIAL)
        before = [hit for hit in self.hits[: self.hits.index(trivial)] if hit.kind in ("routine", "explain", "product")]
        return len(before) > 1 or any(not 0 < trivial.position - hit.position < OPENING for hit in before)


def leads(hit: Hit) -> bool:
    """Whether a term stands where an order's verb does. In the scripts without spaces, that may be anywhere."""
    return ((hit.position < OPENING or hit.previous == "then") and not hit.only_mentions) or hit.is_unspaced


def sentences_of(request: str) -> list[Sentence]:
    """When all that is asked is trivial, the story around it and the text that it is applied to do not count."""
    sentences = [_read(text.strip()) for text in _SENTENCE.findall(request) if text.strip()]
    if sentences and "decided" in sentences[0].kinds and sentences[0].introduces:
        return sentences[:1]
    asked = []
    for sentence in sentences:
        if sentence.is_trivial and sentence.introduces:
            asked.append(sentence)
            break
        if sentence.asks:
            asked.append(sentence)
    if not asked or not all(sentence.is_trivial for sentence in asked):
        return sentences
    if _is_word_problem(asked, sentences):
        return [Sentence(text, [_as_work(hit) for hit in found]) for text, found in sentences]
    return asked


def _read(text: str) -> Sentence:
    english = is_english(text)
    sentence = Sentence(text, [hit for clause in CLAUSE.split(text) for hit in _meant(clause, english)])
    if sentence.edits_wording:
        return Sentence(text, [hit for hit in sentence.hits if hit.kind in (*TRIVIAL, "routine")])
    return sentence


def _meant(clause: str, english: bool) -> list[Hit]:
    """What follows a "do not" is not asked for, and a "push" or a "list" is an errand only where it is a verb."""
    found, negated = [], False
    for hit in hits(clause, english):
        negated |= hit.kind == "negation"
        is_verb = hit.previous not in ("a", "an") and (not english or hit.previous in BEFORE_A_VERB or leads(hit))
        if not (negated and hit.kind in ORDERS) and (is_verb or hit.kind != "mechanical"):
            found.append(hit)
    return found


def _is_word_problem(asked: list[Sentence], sentences: list[Sentence]) -> bool:
    """A closing "how many" or "who" is no look-up when quantities or conditions lead up to it."""
    given = [sentence for sentence in sentences if sentence not in asked]
    numbers = sum(len(NUMBER.findall(sentence.text)) for sentence in given)
    conditions = sum(hit.kind in ("constraint", "search") for sentence in given for hit in sentence.hits)
    only_looks_up = asked[0].kinds & TRIVIAL == {"lookup"}
    return asked == sentences[-1:] and only_looks_up and (numbers >= 2 or conditions >= 3)


def _as_work(hit: Hit) -> Hit:
    return hit._replace(kind="routine") if hit.kind == "lookup" else hit
