"""Read a request sentence by sentence: what each asks for, and which of them matter."""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from rto_mcp.reasoning.complexity.lexicon import Hit, hits, is_english

OPENING = 4
"""A verb among this many first words of a clause makes it an order."""

OBJECT = 5
"""A verb's object is among this many words after it."""
PRESSED = 3
"""So many terms of constraint, stakes or scale, and quantities, are a firm sign by themselves."""

OPEN_ENDED = {"action", "exploration", "diagnosis", "search", "effort"}
TRIVIAL = {"lookup", "mechanical", "wording"}
SMALL = {"small", "product", "wording"}
PRESSURES = {"constraint", "domain", "stakes"}
ORDERS = {"action", "routine", "errand", "explain", "exploration", "diagnosis", "search", "mechanical"}
BEFORE_AN_ORDER = {"then", "please", "kindly"}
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
        return self.is_question or "request" in self.kinds or (any(map(leads, orders)) and not orders[0].is_participle)

    @property
    def starts_with_an_order(self) -> bool:
        first = next((hit for hit in self.hits if hit.kind not in ("courtesy", "sequence", "steps", "reply")), None)
        return bool(first and first.kind in ORDERS and first.position == 0 and not first.is_participle)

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


def sentences_of(request: str) -> list[Sentence]:
    """When all that is asked is trivial, the story around it and the text that it is applied to do not count."""
    sentences = [_read(text.strip()) for text in _SENTENCE.findall(request) if text.strip()]
    if sentences and "decided" in sentences[0].kinds and sentences[0].introduces:
        return sentences[:1]
    sentences = _in_their_everyday_sense(_without_pleasantries(sentences))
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


def _without_pleasantries(sentences: list[Sentence]) -> list[Sentence]:
    """A courteous writer also tells a story. That matters only if what is asked does not say by itself what to do."""
    if not any("courtesy" in sentence.kinds for sentence in sentences):
        return sentences
    kept = [each for each in sentences if each.asks or "courtesy" not in each.kinds or any(map(_is_firm, each.hits))]
    asked = [ask for sentence in kept if (ask := _outright(sentence))]
    kinds = {hit.kind for hit in _hits(asked)}
    if any(map(_is_firm, _hits(asked))):
        return kept
    has_no_hard_story = sum(hit.kind != "large" and _is_firm(hit) for hit in _hits(kept)) < 2
    is_trivial = kinds & TRIVIAL and not kinds & {*OPEN_ENDED, "why"}
    return asked if is_trivial or (kinds & {"explain", "routine", *SMALL} and has_no_hard_story) else kept


def _outright(sentence: Sentence) -> Sentence | None:
    """An order or a question whole, and a polite request from the clause that makes it."""
    if sentence.starts_with_an_order:
        return sentence
    clauses = CLAUSE.split(sentence.text)
    for index, clause in enumerate(clauses):
        if "request" in (rest := _read(clause)).kinds and rest.kinds - {"request", "courtesy"}:
            return _read(",".join(clauses[index:]))
    return sentence if sentence.is_question or "request" in sentence.kinds else None


def _in_their_everyday_sense(sentences: list[Sentence]) -> list[Sentence]:
    """Unless something else shows a problem to be hard, a term is taken in its everyday sense where that fits."""
    found = _hits(sentences)
    pressures = sum(hit.kind in ("scale", "stakes", "constraint", "qualifier") for hit in found)
    quantities = sum(len(number) > 1 for sentence in sentences for number in NUMBER.findall(sentence.text))
    if any(map(_is_firm, found)) or pressures + quantities >= PRESSED:
        return sentences
    is_on_a_notice = any(hit.kind == "notice" for hit in found)
    return [_as_errand(each) if is_on_a_notice or _is_an_errand(each) else each for each in sentences]


def _is_an_errand(sentence: Sentence) -> bool:
    """Whether its doubtful terms act on a small thing, have their end state given, or are one of some plain steps."""
    doubtful = [hit for hit in sentence.hits if hit.is_everyday and hit.kind in OPEN_ENDED]
    if not doubtful:
        return bool(sentence.kinds & SMALL) and not sentence.is_question
    acts_on = {hit.kind for hit in sentence.object_of(doubtful[0])}
    if acts_on & {"large", "scale"} or sentence.offers_a_choice:
        return False
    has_a_target = doubtful[0].kind == "action" and "target" in sentence.kinds
    is_a_step = "sequence" in sentence.kinds and sum(hit.kind == "exploration" for hit in doubtful) < 2
    return bool(acts_on & SMALL) or "`" in sentence.text or has_a_target or is_a_step


def _as_errand(sentence: Sentence) -> Sentence:
    def read(hit: Hit) -> Hit:
        if hit.kind == "why" or (hit.is_everyday and hit.kind in OPEN_ENDED):
            return hit._replace(kind="errand")
        return hit._replace(kind="neutral") if hit.is_everyday or hit.kind == "choice" else hit

    return Sentence(sentence.text, list(map(read, sentence.hits)))


def _is_firm(hit: Hit) -> bool:
    is_a_mention = hit.kind == "action" and hit.only_mentions
    return hit.kind in (*OPEN_ENDED, "domain", "large") and not (hit.is_everyday or is_a_mention)


def _hits(sentences: list[Sentence]) -> list[Hit]:
    return [hit for sentence in sentences for hit in sentence.hits]


def _read(text: str) -> Sentence:
    english = is_english(text)
    sentence = Sentence(text, [hit for clause in CLAUSE.split(text) for hit in _meant(clause, english)])
    if sentence.edits_wording:
        return Sentence(text, [hit for hit in sentence.hits if hit.kind in (*TRIVIAL, "routine")])
    return sentence


def _meant(clause: str, english: bool) -> list[Hit]:
    """What follows a "do not" is not asked for, and a "push" or a "list" is an errand only where it is a verb."""
    found, negated, start = [], False, 0
    for hit in hits(clause, english):
        start = hit.position + len(hit.term.split()) if hit.kind == "request" else start
        hit = hit._replace(position=max(hit.position - start, 0))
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
