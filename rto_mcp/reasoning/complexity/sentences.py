"""Read a request sentence by sentence: what each asks for."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from rto_mcp.reasoning.complexity.lexicon import Hit, hits, is_english

OPENING = 4
"""A verb among this many first words of a clause makes it an order."""

OBJECT = 5
"""A verb's object is among this many words after it."""

OPEN_ENDED = {"action", "exploration", "diagnosis", "search", "effort"}
TRIVIAL = {"lookup", "mechanical", "wording"}
SMALL = {"small", "product", "wording"}
PRESSURES = {"constraint", "domain", "stakes"}
ORDERS = {"action", "routine", "errand", "explain", "exploration", "diagnosis", "search", "mechanical"}
BEFORE_AN_ORDER = {"then", "please", "kindly"}
BEFORE_A_VERB = {"to", "just", "please", "and", "then"}

NUMBER = re.compile(r"(?<![\w.])\d++(?:[.,:]\d++)*+|(?<=[^\x00-\x7f])\d++")
CLAUSE = re.compile(r"(?<!\d),|,(?!\d)|[;，、；]")
_MIND = re.compile(r"(?P<request>\byou mind )(?P<stem>[a-z]{2,20})ing\b(?P<rest>.*)", re.IGNORECASE)
_SENTENCE = re.compile(r"(?:[^.?!:\n。？！：]|[.:](?=\S))++[.?!:。？！：]?")


class ScoredSentence(NamedTuple):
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
        return self.is_question or "request" in self.kinds or (any(map(leads, orders)) and not orders[0].is_participle)

    @property
    def starts_with_an_order(self) -> bool:
        first = next((hit for hit in self.hits if hit.kind not in ("courtesy", "sequence", "steps", "reply")), None)
        return bool(first and first.kind in ORDERS and first.position == 0 and not first.is_participle)

    @property
    def only_inquires(self) -> bool:
        """A question, unless it is an order that was politely put."""
        return self.is_question and not ("request" in self.kinds and any(map(_orders, self.hits)))

    @property
    def offers_a_choice(self) -> bool:
        return self.is_question and "choice" in self.kinds and not self.kinds & {"lookup", "reply", "request"}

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
        if not kinds & TRIVIAL or kinds & {*OPEN_ENDED, "why", "errand"} or self._orders_work():
            return False
        return "lookup" in kinds or sum(hit.kind in (*PRESSURES, "scale") for hit in self.hits) < 2

    def object_of(self, verb: Hit) -> list[Hit]:
        """The terms that `verb` may act on. Only in English can their place be relied on."""
        following = pairwise(self.hits[self.hits.index(verb) :])
        in_its_clause = takewhile(lambda pair: pair[0].position < pair[1].position, following)
        near = [hit for _, hit in in_its_clause if hit.position - verb.position <= OBJECT]
        return near + [hit for hit in self.hits if not hit.is_english]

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
    return ((hit.position < OPENING or hit.previous in BEFORE_AN_ORDER) and not hit.only_mentions) or hit.is_unspaced


def _orders(hit: Hit) -> bool:
    return hit.kind in ORDERS and hit.position == 0


def read_sentences(request: str) -> list[ScoredSentence]:
    return [read_sentence(text.strip()) for text in _SENTENCE.findall(request) if text.strip()]


def read_sentence(text: str) -> ScoredSentence:
    english = is_english(text)
    sentence = ScoredSentence(text, [hit for clause in CLAUSE.split(text) for hit in _meant(clause, english)])
    if sentence.edits_wording:
        return ScoredSentence(text, [hit for hit in sentence.hits if hit.kind in (*TRIVIAL, "routine")])
    return sentence


def _meant(clause: str, english: bool) -> list[Hit]:
    """What follows a "do not" is not asked for, and a "push" or a "list" is an errand only where it is a verb."""
    found, negated, start = [], False, 0
    for hit in hits(_MIND.sub(_as_an_order, clause), english):
        start = hit.position + len(hit.term.split()) if hit.kind == "request" else start
        hit = hit._replace(position=max(hit.position - start, 0))
        negated |= hit.kind == "negation"
        is_verb = hit.previous not in ("a", "an") and (not english or hit.previous in BEFORE_A_VERB or leads(hit))
        if not (negated and hit.kind in ORDERS) and (is_verb or hit.kind != "mechanical"):
            found.append(hit)
    return found


def _as_an_order(asked: re.Match[str]) -> str:
    """ "Would you mind updating" asks what "update" does."""
    stem = asked["stem"]
    verbs = (stem, f"{stem}e", *[stem[:-1]] * (stem[-1] == stem[-2]))
    known = (verb for verb in verbs if any(map(_orders, hits(verb + asked["rest"], english=True))))
    return asked["request"] + next(known, f"{stem}ing") + asked["rest"]


Sentence = ScoredSentence  # its name in 0.1.0
sentences_of = read_sentences  # its name in 0.1.0
