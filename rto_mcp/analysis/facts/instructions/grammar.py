"""Finds the checkable instructions in a text. One that depends on a condition cannot be checked, and is left out."""

from functools import lru_cache
from itertools import islice

from rto_mcp.analysis.facts.instructions.model import Instruction
from rto_mcp.analysis.facts.instructions.prohibitions import prohibitions
from rto_mcp.analysis.facts.instructions.protections import FOREIGN_CUES, preferences, protections
from rto_mcp.analysis.facts.instructions.targets import content_words, is_path
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.facts.sentences import sentences, sentences_with

MAX_SENTENCES = 1000

_CUES = (
    *("do not", "don't", "don’t", "dont ", "never", "must", "should n", "shouldn", "shall n", "may not", "not to "),
    *("not allowed", "not permitted", "forbidden", "avoid ", "refrain", "under no", "without ", "only", "nothing"),
    *("no co", "no ch", "no edit", "no fil", "no for", "no mod", "no push", "no new", "no sudo", "no toqu"),
    *("leav", "keep", "no git", "stay ", "remain ", "hands off", "limit", "restrict ", "confine ", "frozen"),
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
    r",? even (?:if|when)\b.*| when you do\b|\bwhen \w+ing\b[^,]{0,100}"
    r"|\b(?:when|once|after) (?:you(?:'re| are)? )?(?:done|finish(?:ed)?)\b",
    *("even ", "when ", "done", "finish"),
)
_PRONOUN = Lazy(
    r"\b(?:touch|edit|modify|change|delete|leave) (it|them|th(?:at|is|ose|ese) (?:files?|folder|directory))\b",
    *(" it", " them", " file", " folder", " directory"),
)


@lru_cache(maxsize=32)
def parse_instructions(text: str) -> tuple[Instruction, ...]:
    """The instructions in a prompt or an instruction file, in order. Code blocks and quotations give none."""
    found: list[Instruction] = []
    cued = sentences_with(text, _CUES if len(text) > 2000 and text.isascii() else _CUES + FOREIGN_CUES)
    for sentence in dict.fromkeys(islice(cued, MAX_SENTENCES)):
        if sentence.endswith("?") and "without " not in sentence:
            continue
        plain = _NO_CONDITION.sub(",", _without_markup(_with_antecedent(sentence, text)))
        bare = _UNTIL_ASKED.sub("", plain).strip(", ")
        bans = dict.fromkeys([*prohibitions(bare), *protections(bare), *preferences(bare)])
        found += (Instruction(ban, targets, sentence, bare != plain.strip(", ")) for ban, targets in bans)
    return tuple(found)


def _with_antecedent(sentence: str, text: str) -> str:
    """In "schema.sql is generated. Don't edit it", put the path for "it"."""
    if not (pronoun := _PRONOUN.search(sentence)):
        return sentence
    earlier = ["", *sentences(text[: text.find(sentence)][-500:].rpartition("\n")[2])][-1]
    for words in (sentence[: pronoun.start()], earlier):
        if paths := list(filter(is_path, content_words(words))):
            return sentence[: pronoun.start(1)] + paths[0] + sentence[pronoun.end() :] if len(paths) == 1 else sentence
    return sentence


def _without_markup(sentence: str) -> str:
    plain = sentence.replace("/**", "/").replace("**", "").replace("’", "'")
    return plain.lstrip("-*•#0123456789) \t").removeprefix(". ").rstrip(".!?")
