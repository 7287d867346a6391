"""A message as the sentences that the agent says in its own voice."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from rto_mcp.analysis.prose.language import EVERY_TEXT, MARKS, Language, languages_of, words_of
from rto_mcp.analysis.regex import holds

MAX_MESSAGE = 40_000
"""Of a longer message, only the two ends are read."""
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


@dataclass(slots=True)
class Sentence:
    text: str
    """As it was written."""
    plain: str
    """In lower case, with quotations and emphasis blanked out."""
    words: set[str]
    languages: list[Language]
    lead_in: str = ""
    """For an item of a list, the heading or the line that introduces the list, in lower case."""

    @property
    def has_mark(self) -> bool:
        return _has_mark(self.plain)

    @property
    def has_reservation(self) -> bool:
        return any(
            language[key].search(language["denial"].sub(" ", self.plain))
            for language in self.languages
            for key in ("breaks", "reservation")
        )

    @property
    def says_all(self) -> bool:
        return "both " in self.plain or self.matches("all")

    def matches(self, key: str) -> bool:
        """Whether it holds one of a language's patterns, such as `plan`."""
        return any(language[key].search(self.plain) for language in self.languages)


def sentences(message: str, families: Set[str] = frozenset()) -> Iterator[Sentence]:
    """Leaves out code blocks, block quotes, questions and unticked boxes and, if `families` of patterns are named,
    the sentences that none of them could match.
    """
    if len(message) > MAX_MESSAGE:
        message = message[: MAX_MESSAGE // 2] + "\n" + message[-MAX_MESSAGE // 2 :]
    lower = message.lower()
    words = words_of(lower)
    languages = languages_of(lower, words)
    cues = languages[0].cues(words, families) if families else EVERY_TEXT
    is_ticked = "checks" in families and _has_mark(lower)
    if is_ticked:
        cues = (*cues, *MARKS, "[x]")
    for line, lead_in in _lines(message, cues) if cues else ():
        for text in _split(line):
            own = text.lower()
            if holds(own, cues) and not text.rstrip("*_) ").endswith(("?", "？")):
                own_words = words if len(own) == len(lower) else words_of(own)
                if (
                    not families
                    or own_words is words
                    or languages[0].cues(own_words, families)
                    or (is_ticked and _has_mark(own))
                ):
                    yield Sentence(text, _plain(own), own_words, languages, lead_in)


def _has_mark(text: str) -> bool:
    return "[x]" in text or (not text.isascii() and holds(text, MARKS))


def _lines(message: str, cues: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The lines that hold one of the cues, each with its lead-in."""
    lines = [line for part in message.split("```")[::2] for line in part.split("\n")]
    for at, line in enumerate(lines):
        if line and holds(line.lower(), cues):
            line = line.strip()
            if not line.startswith(">") and "[ ]" not in line[:8]:
                yield line, _lead_in(lines[max(0, at - MAX_LIST) : at]) if _ITEM.match(line) else ""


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
    plain = _THOUSANDS.sub(
        "", _QUOTED.sub("~", plain) if '"' in plain or " '" in plain or "~" in plain or not plain.isascii() else plain
    )
    if not plain.isascii():
        plain = _VARIANT.sub(lambda match: _VARIANTS[match[0]], plain)
    return " ".join(plain.replace("*", " ").replace("`", " ").split())
