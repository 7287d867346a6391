"""Finds the checkable instructions in a text. One that depends on a condition cannot be checked, and is left out."""

from functools import lru_cache

from rto_mcp.analysis.facts.instructions.model import Instruction
from rto_mcp.analysis.facts.instructions.prohibitions import prohibitions
from rto_mcp.analysis.facts.instructions.protections import FOREIGN_CUES, preferences, protections
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.facts.sentences import sentences_with

_CUES = (
    *("do not", "don't", "don’t", "dont ", "never", "must", "should n", "shouldn", "shall n", "may not", "not to "),
    *("not allowed", "not permitted", "forbidden", "avoid ", "refrain", "under no", "without ", "only", "nothing"),
    *("no co", "no ch", "no edit", "no fil", "no for", "no mod", "no push", "no new", "no sudo", "no toqu"),
    *("leave ", "keep ", "stay ", "remain ", "hands off", "limit", "restrict ", "confine ", "frozen"),
    *(", not ", "(not ", "d not ", "- not ", "— not ", "instead of", "rather than", "always use", "exclusively"),
)
_UNTIL_ASKED = Lazy(
    r",? (?:unless|until|before) (?:i|we|you are|you're|the user|explicitly|asked|told|instructed|requested)\b.*"
    r"|,? without (?:first )?(?:asking|checking with|being (?:asked|told)).*"
    r"|,? without (?:my |the user's |explicit |user |prior ){0,3}(?:approval|permission|consent|ok|go-ahead|say-so).*"
    r"| (?:just )?yet\b| for now\b",
    *("unless", "until", "before", "without", "yet", "for now"),
)
_NO_CONDITION = Lazy(
    r",? even (?:if|when)\b.*|\b(?:when|once|after) (?:you(?:'re| are)? )?(?:done|finish(?:ed)?)\b",
    *("even ", "done", "finish"),
)


@lru_cache(maxsize=32)
def parse_instructions(text: str) -> tuple[Instruction, ...]:
    """The instructions in a prompt or an instruction file, in order. Code blocks and quotations give none."""
    found: list[Instruction] = []
    for sentence in sentences_with(text, _CUES if len(text) > 2000 and text.isascii() else _CUES + FOREIGN_CUES):
        if sentence.endswith("?") and "without " not in sentence:
            continue
        plain = _NO_CONDITION.sub(",", _without_markup(sentence))
        bare = _UNTIL_ASKED.sub("", plain).strip(", ")
        bans = dict.fromkeys([*prohibitions(bare), *protections(bare), *preferences(bare)])
        found += (Instruction(ban, targets, sentence, bare != plain.strip(", ")) for ban, targets in bans)
    return tuple(found)


def _without_markup(sentence: str) -> str:
    plain = sentence.replace("/**", "/").replace("**", "").replace("’", "'")
    return plain.lstrip("-*•#0123456789) \t").removeprefix(". ").rstrip(".!?")
