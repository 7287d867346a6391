"""Finds the checkable instructions in a text. One that depends on a condition cannot be checked, and is left out."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

from rto_mcp.analysis.instructions.context import COMPLETIONS, listed_orders, scope, with_antecedent
from rto_mcp.analysis.instructions.doubts import of_wording
from rto_mcp.analysis.instructions.model import Instruction
from rto_mcp.analysis.instructions.preferences import PREFERENCES, preferences
from rto_mcp.analysis.instructions.prohibitions import PROHIBITION, prohibitions
from rto_mcp.analysis.instructions.rewording import reworded, rewordings, translated
from rto_mcp.analysis.prose.glossary import pattern
from rto_mcp.analysis.prose.sentences import sentences
from rto_mcp.analysis.regex import Regex

_UNTIL_ASKED = Regex(
    r",? (?:unless|until|before) (?:i|we|you are|you're|the user|explicitly|asked|told|instructed|requested)\b.*"
    r"|,? without (?:first )?(?:asking|telling me|checking with|being (?:asked|told)).*"
    r"|,? without (?:my |the user's |explicit |user |prior ){0,3}(?:approval|permission|consent|ok|go-ahead|say-so).*"
    r"| (?:just )?yet\b| for now\b| on your own\b",
)
_NO_CONDITION = Regex(
    r",? even (?:if|when)\b.*| when you do\b|\bwhen \w+ing\b[^,]{0,100}"
    r"|\b(?:when|once|after) (?:you(?:'re| are)? )?(?:done|finish(?:ed)?)\b",
)


@lru_cache(maxsize=32)
def parse_instructions(text: str) -> tuple[Instruction, ...]:
    """The instructions in a prompt or an instruction file, in order. Code blocks and quotations give none."""
    original, text = text, text.replace("\u00a0", " ").replace("\u202f", " ")
    found: list[Instruction] = []
    for sentence in {each.text: each for each in sentences(text, "orders")}.values():
        if sentence.is_question and "without " not in sentence.text and ": " not in sentence.text:
            continue
        start, plain = max(0, text.find(sentence.text)), _without_markup(sentence.text)
        end = start + len(sentence.text)
        written, before = original[start:end], text[max(0, start - 1500) : start]
        after = text[end : end + 3000]
        completed = with_antecedent(plain, before[-500:])
        may_match = sentence.may_match if completed == plain else lambda name: True
        given = [*_instructions(completed, written, may_match)]
        for order in listed_orders(plain, after) if may_match("list") else ():
            given += _instructions(_without_markup(order), order, lambda name: name != "foreign")
        found += (replace(each, doubt=of_wording(each, before, after)) for each in given)
    if scope(text):
        doubt = "Was the agent working on the files that the instruction is for?"
        found = [each if each.ban == "edit" and each.targets else replace(each, doubt=doubt) for each in found]
    return tuple(dict.fromkeys(found))


def cued_patterns() -> dict[str, str]:
    """The patterns that a sentence must match one of to give an order, by their names among the cues."""
    patterns = {name: rewording.source for name, (rewording, _) in rewordings().items()}
    patterns |= {name: rf"(?:{each.source})\b" for name, each in {**PREFERENCES, **COMPLETIONS}.items()}
    return {"prohibition": PROHIBITION.source, "foreign": pattern("forbids").pattern, **patterns}


def _instructions(plain: str, written: str, may_match: Callable[[str], bool]) -> Iterator[Instruction]:
    bare, waits = _without_wait(_NO_CONDITION.sub(",", plain))
    if any(map(may_match, PREFERENCES)):
        yield from (Instruction(ban, targets, written, waits) for ban, targets in preferences(bare))
    foreign = translated(bare) if may_match("foreign") and " the " not in bare else ()
    for wording in (*[bare] * may_match("prohibition"), *reworded(bare, may_match), *foreign):
        order, also_waits = _without_wait(wording)
        yield from (Instruction(ban, targets, written, waits or also_waits) for ban, targets in prohibitions(order))


def _without_wait(sentence: str) -> tuple[str, bool]:
    """The sentence without "until I say so", and whether it had such words."""
    bare = _UNTIL_ASKED.sub("", sentence)
    return bare.strip(", "), bare != sentence


def _without_markup(sentence: str) -> str:
    plain = sentence.replace("/**", "/").replace("**", "").replace("’", "'")
    return plain.lstrip("-*•#0123456789) \t").removeprefix(". ").rstrip(".!?")
