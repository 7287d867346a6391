"""Finds the checkable instructions in a text. One that depends on a condition cannot be checked, and is left out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from rto_mcp.analysis.instructions.context import listed_orders, with_antecedent
from rto_mcp.analysis.instructions.doubts import of_wording
from rto_mcp.analysis.instructions.model import Instruction
from rto_mcp.analysis.instructions.preferences import PREFERENCE_CUES, preferences
from rto_mcp.analysis.instructions.prohibitions import PROHIBITION_CUES, prohibitions
from rto_mcp.analysis.instructions.rewording import reworded, rewording_cues, translated
from rto_mcp.analysis.prose.glossary import FOREIGN_CUES, may_be_foreign
from rto_mcp.analysis.prose.splitting import sentences_with
from rto_mcp.analysis.regex import Regex

MAX_SENTENCES = 1000

_CUES = (*PROHIBITION_CUES, *PREFERENCE_CUES, "n’t", "protected", "nothing else")
_UNTIL_ASKED = Regex(
    r",? (?:unless|until|before) (?:i|we|you are|you're|the user|explicitly|asked|told|instructed|requested)\b.*"
    r"|,? without (?:first )?(?:asking|telling me|checking with|being (?:asked|told)).*"
    r"|,? without (?:my |the user's |explicit |user |prior ){0,3}(?:approval|permission|consent|ok|go-ahead|say-so).*"
    r"| (?:just )?yet\b| for now\b| on your own\b",
    *("unless", "until", "before", "without", "yet", "for now", "your own"),
)
_NO_CONDITION = Regex(
    r",? even (?:if|when)\b.*| when you do\b|\bwhen \w+ing\b[^,]{0,100}"
    r"|\b(?:when|once|after) (?:you(?:'re| are)? )?(?:done|finish(?:ed)?)\b",
    *("even ", "when ", "done", "finish"),
)


@lru_cache(maxsize=32)
def parse_instructions(text: str) -> tuple[Instruction, ...]:
    """The instructions in a prompt or an instruction file, in order. Code blocks and quotations give none."""
    original, text = text, text.replace("\u00a0", " ").replace("\u202f", " ")
    is_foreign = may_be_foreign(text)
    cued = sentences_with(text, _CUES + rewording_cues() + (FOREIGN_CUES if is_foreign else ()))
    found: list[Instruction] = []
    for sentence in dict.fromkeys(islice(cued, MAX_SENTENCES)):
        if sentence.endswith(("?", "？")) and "without " not in sentence and ": " not in sentence:
            continue
        start, plain = max(0, text.find(sentence)), _without_markup(sentence)
        end = start + len(sentence)
        written, before = original[start:end], text[max(0, start - 1500) : start]
        after = text[end : end + 3000]
        given = [*_instructions(with_antecedent(plain, before[-500:]), written, is_foreign)]
        for order in listed_orders(plain, after):
            given += _instructions(_without_markup(order), order, is_foreign=False)
        found += (replace(each, doubt=of_wording(each, before, after)) for each in given)
    return tuple(dict.fromkeys(found))


def _instructions(plain: str, written: str, is_foreign: bool) -> Iterator[Instruction]:
    bare, waits = _without_wait(_NO_CONDITION.sub(",", plain))
    yield from (Instruction(ban, targets, written, waits) for ban, targets in preferences(bare))
    for wording in (bare, *reworded(bare), *(translated(bare) if is_foreign else ())):
        order, also_waits = _without_wait(wording)
        yield from (Instruction(ban, targets, written, waits or also_waits) for ban, targets in prohibitions(order))


def _without_wait(sentence: str) -> tuple[str, bool]:
    """The sentence without "until I say so", and whether it had such words."""
    bare = _UNTIL_ASKED.sub("", sentence)
    return bare.strip(", "), bare != sentence


def _without_markup(sentence: str) -> str:
    plain = sentence.replace("/**", "/").replace("**", "").replace("’", "'")
    return plain.lstrip("-*•#0123456789) \t").removeprefix(". ").rstrip(".!?")
