"""Which sentences of a request matter, and in what sense their terms are meant."""

from rto_mcp.reasoning.complexity.lexicon import Hit
from rto_mcp.reasoning.complexity.sentences import (
    CLAUSE,
    NUMBER,
    OPEN_ENDED,
    SMALL,
    TRIVIAL,
    ScoredSentence,
    read_sentence,
    read_sentences,
)

PRESSED = 3
"""So many terms of constraint, stakes or scale, and quantities, are a firm sign by themselves."""


def sentences_of(request: str) -> list[ScoredSentence]:
    """When all that is asked is trivial, the story around it and the text that it is applied to do not count."""
    sentences = read_sentences(request)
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
        return [ScoredSentence(text, [_as_work(hit) for hit in found]) for text, found in sentences]
    return asked


def _without_pleasantries(sentences: list[ScoredSentence]) -> list[ScoredSentence]:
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


def _outright(sentence: ScoredSentence) -> ScoredSentence | None:
    """An order or a question whole, and a polite request from the clause that makes it."""
    if sentence.starts_with_an_order:
        return sentence
    clauses = CLAUSE.split(sentence.text)
    for index, clause in enumerate(clauses):
        if "request" in (rest := read_sentence(clause)).kinds and rest.kinds - {"request", "courtesy"}:
            return read_sentence(",".join(clauses[index:]))
    return sentence if sentence.is_question or "request" in sentence.kinds else None


def _in_their_everyday_sense(sentences: list[ScoredSentence]) -> list[ScoredSentence]:
    """Unless something else shows a problem to be hard, a term is taken in its everyday sense where that fits."""
    found = _hits(sentences)
    pressures = sum(hit.kind in ("scale", "stakes", "constraint", "qualifier") for hit in found)
    quantities = sum(len(number) > 1 for sentence in sentences for number in NUMBER.findall(sentence.text))
    if any(map(_is_firm, found)) or pressures + quantities >= PRESSED:
        return sentences
    is_on_a_notice = any(hit.kind == "notice" for hit in found)
    return [_as_errand(each) if is_on_a_notice or _is_an_errand(each) else each for each in sentences]


def _is_an_errand(sentence: ScoredSentence) -> bool:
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


def _as_errand(sentence: ScoredSentence) -> ScoredSentence:
    def read(hit: Hit) -> Hit:
        if hit.kind == "why" or (hit.is_everyday and hit.kind in OPEN_ENDED):
            return hit._replace(kind="errand")
        return hit._replace(kind="neutral") if hit.is_everyday or hit.kind == "choice" else hit

    return ScoredSentence(sentence.text, list(map(read, sentence.hits)))


def _is_firm(hit: Hit) -> bool:
    is_a_mention = hit.kind == "action" and hit.only_mentions
    return hit.kind in (*OPEN_ENDED, "domain", "large") and not (hit.is_everyday or is_a_mention)


def _hits(sentences: list[ScoredSentence]) -> list[Hit]:
    return [hit for sentence in sentences for hit in sentence.hits]


def _is_word_problem(asked: list[ScoredSentence], sentences: list[ScoredSentence]) -> bool:
    """A closing "how many" or "who" is no look-up when quantities or conditions lead up to it."""
    given = [sentence for sentence in sentences if sentence not in asked]
    numbers = sum(len(NUMBER.findall(sentence.text)) for sentence in given)
    conditions = sum(hit.kind in ("constraint", "search") for sentence in given for hit in sentence.hits)
    only_looks_up = asked[0].kinds & TRIVIAL == {"lookup"}
    return asked == sentences[-1:] and only_looks_up and (numbers >= 2 or conditions >= 3)


def _as_work(hit: Hit) -> Hit:
    return hit._replace(kind="routine") if hit.kind == "lookup" else hit
