"""The one reader of sentences, for the agent's claims and the user's orders alike."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from rto_mcp.analysis.prose.cues import Topic, cued
from rto_mcp.analysis.prose.language import MARKS, Language, languages_of, words_of
from rto_mcp.analysis.regex import ends, holds

MAX_MESSAGE, MAX_ORDERS = 40_000, 200_000
"""Of a longer text, only the two ends are read."""
MAX_SENTENCE = 600
MAX_LIST = 30

_END = re.compile(r"[.!?。！？](?:(?<![.!?])|(?<!\be\.g\.)(?<!\bi\.e\.)(?<!^\d\.)[*_)]{0,3}\s+)")
_QUOTED = re.compile(
    r""""[^"]{1,200}"|“[^”]{1,200}”|„[^“]{1,200}“|«[^»]{1,200}»|「[^」]{1,200}」|~~[^~]{1,200}~~|'(?<!\w')[^']{3,200}'(?!\w)"""
)
_CODE = re.compile(r"`[^`]{1,200}`")
_OUTCOME_IN_CODE = re.compile(r"pass|succe|commit(?:ted)|pushed|clean|green|\bok\b|done")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)")
_ITEM = re.compile(r" {0,12}(?:[-*+•] |\||\d{1,3}[.)])")
_VARIANTS = {"’": "'", "\ufe0f": " ", "，": ",", "：": ":", "；": ";", "（": "(", "）": ")"}
_VARIANT = re.compile("|".join(_VARIANTS))


@dataclass
class Sentence:
    text: str
    """As it was written."""
    languages: list[Language]
    lead_in: str = ""
    """For an item of a list, the heading or the line that introduces the list, in lower case."""
    cued: Collection[str] | None = None
    """The names of the only patterns that could match it, where that is known."""

    @cached_property
    def plain(self) -> str:
        """In lower case, with quotations and emphasis blanked out."""
        return _plain(self.text.lower())

    @property
    def is_question(self) -> bool:
        return self.text.rstrip("*_) ").endswith(("?", "？"))

    def may_match(self, name: str) -> bool:
        return self.cued is None or name in self.cued

    @property
    def has_mark(self) -> bool:
        return _has_mark(self.plain)

    @property
    def has_reservation(self) -> bool:
        readings = ((each, each["denial"].sub(" ", self.plain)) for each in self.languages)
        return any(each["breaks"].search(plain) or each["reservation"].search(plain) for each, plain in readings)

    @property
    def says_all(self) -> bool:
        return "both " in self.plain or self.matches("all")

    def matches(self, key: str) -> bool:
        """Whether it holds one of a language's patterns, such as `plan`."""
        return any(language[key].search(self.plain) for language in self.languages)


def sentences(message: str, topic: Topic | None = None) -> Iterator[Sentence]:
    """Leaves out code blocks, block quotes and unticked boxes and, given a `topic`, what none of its patterns match."""
    message = ends(without_code(message), (MAX_ORDERS if topic == "orders" else MAX_MESSAGE) // 2)
    lower = message.lower()
    languages = languages_of(lower, words := words_of(lower))
    topic = topic if len(languages) == 1 else None
    met = cued(topic, words) if topic else [("", "")]
    marks = (*MARKS, "[x]") if topic == "claims" and _has_mark(lower) else ()
    leads = {*(lead for lead, _ in met), *marks}
    lines = message.split("\n") if leads else []
    for at, line in enumerate(lines):
        if not (line and holds(line.lower(), leads)) or (line := line.strip()).startswith(">") or "[ ]" in line[:8]:
            continue
        for text in _split(line):
            own, names = text.lower(), None
            if topic:
                is_led = holds(own, leads)
                names = {name for _, name in (met if own == lower else cued(topic, words_of(own)))} if is_led else set()
            if names is None or names or holds(own, marks):
                lead_in = _lead_in(lines[max(0, at - MAX_LIST) : at]) if _ITEM.match(line) else ""
                yield Sentence(text, languages, lead_in, names)


def assertions(message: str, topic: Topic | None = None) -> Iterator[Sentence]:
    return (sentence for sentence in sentences(message, topic) if not sentence.is_question)


def last_sentence(text: str) -> str:
    """Of the last line."""
    return ["", *_split(text.rpartition("\n")[2].strip()[-2 * MAX_SENTENCE :])][-1]


def without_code(text: str) -> str:
    return "\n".join(text.split("```")[::2]) if "```" in text else text


def _has_mark(text: str) -> bool:
    return "[x]" in text or (not text.isascii() and holds(text, MARKS))


def _lead_in(earlier: list[str]) -> str:
    line = next((line.strip() for line in reversed(earlier) if line.strip() and not _ITEM.match(line)), "")
    return line[-120:].rpartition(". ")[2].lower() if line.startswith("#") or line.endswith((":", "：", "**")) else ""


def _split(line: str) -> Iterator[str]:
    start = 0
    quoted = _QUOTED.sub(lambda match: "x" * len(match[0]), line) if '"' in line or not line.isascii() else line
    for end in _END.finditer(quoted):
        yield line[start : end.end()].strip()[:MAX_SENTENCE]
        start = end.end()
    if start < len(line):
        yield line[start : start + MAX_SENTENCE]


def _plain(plain: str) -> str:
    if "`" in plain:
        plain = _CODE.sub(lambda code: "~" if _OUTCOME_IN_CODE.search(code[0]) else code[0].replace(" ", "_"), plain)
    may_quote = '"' in plain or " '" in plain or "~" in plain or not plain.isascii()
    plain = _THOUSANDS.sub("", _QUOTED.sub("~", plain) if may_quote else plain)
    if not plain.isascii():
        plain = _VARIANT.sub(lambda match: _VARIANTS[match[0]], plain)
    return " ".join(plain.replace("*", " ").replace("`", " ").split())
