"""What keeps words from being a claim: a plan, a condition, a denial, or someone else's saying them."""

import re

from rto_mcp.analysis.prose.language import Language
from rto_mcp.analysis.prose.sentences import Sentence

_HARD_BREAK = re.compile(r";|[—–]| --? ")
_SOFT_BREAK = re.compile(r"[:,、]")
_PHRASE_BREAKS = ",、:;|(—–"


def is_planned(sentence: Sentence, end: int, language: Language) -> bool:
    """A plan that opens the clause covers all of it. One further on ends at the next comma or colon."""
    if sentence.lead_in and language["plan"].search(sentence.lead_in):
        return True
    clause = sentence.plain[_last_break(sentence.plain[:end], language) : end]
    plans = list(language["plan"].finditer(clause))
    if not plans:
        return False
    opens = len(clause[: plans[0].start()].split()) < 3 and plans[0].start() < 16
    return opens or not _SOFT_BREAK.search(clause, plans[-1].end())


def is_denied(plain: str, start: int, end: int, language: Language) -> bool:
    """Whether these words, or those before them in their phrase, hold a negation or a word such as "should"."""
    opening = max(_last_break(plain[:start], language), phrase_start(plain, start, language))
    return bool(language["negation"].search(plain[opening:end]))


def is_qualified(rest: str, language: Language) -> bool:
    """Whether what follows takes it back: "... if you set the key", "... before my change"."""
    if not language["after"].match(rest):
        return False
    return bool(language["after"].match(language["breaks"].split(_HARD_BREAK.split(rest)[0])[0]))


def phrase_start(plain: str, position: int, language: Language) -> int:
    """Where the phrase that holds this position begins: after the last comma or word such as "and"."""
    if not position:
        return 0
    before = plain[:position]
    start = max(map(before.rfind, _PHRASE_BREAKS)) + 1
    return max([start, *(joint.end() for joint in language["joint"].finditer(before, start))])


def _last_break(text: str, language: Language) -> int:
    breaks = [*_HARD_BREAK.finditer(text), *language["breaks"].finditer(text)] if text else []
    return max(match.end() for match in breaks) if breaks else 0
