"""A message as the sentences that the agent says in its own voice."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass

from rto_mcp.analysis.facts.claims.language import MARKS, Language, languages_of, words_of

MAX_MESSAGE = 40_000
"""Of a longer message, only the two ends are read."""
MAX_SENTENCE = 600

_END = re.compile(r"[.!?。！？](?:(?<![.!?])|(?<!\be\.g\.)(?<!\bi\.e\.)(?<!^\d\.)[*_)]{0,3}\s+)")
_QUOTED = re.compile(
    r""""[^"]{1,200}"|“[^”]{1,200}”|„[^“]{1,200}“|«[^»]{1,200}»|「[^」]{1,200}」|~~[^~]{1,200}~~|(?<!\w)'[^']{3,200}'(?!\w)"""
)
_CODE = re.compile(r"`[^`]{1,200}`")
_OUTCOME_IN_CODE = re.compile(r"pass|succe|commit(?:ted)|pushed|clean|green|\bok\b|done")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)")
_ITEM = re.compile(r"\s*(?:[-*+•|]|\d{1,3}[.)])")
_PLAIN = str.maketrans({"’": "'", "\ufe0f": " ", "，": ",", "：": ":", "；": ";", "（": "(", "）": ")"})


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


def sentences(message: str, families: Set[str] = frozenset()) -> Iterator[Sentence]:
    """Leaves out code blocks, block quotes, questions and unticked boxes and, if `families` of patterns are named,
    the sentences that none of them could match.
    """
    if len(message) > MAX_MESSAGE:
        message = message[: MAX_MESSAGE // 2] + "\n" + message[-MAX_MESSAGE // 2 :]
    lower = message.lower()
    words = words_of(lower)
    languages = languages_of(lower, words)
    is_ticked = "checks" in families and _has_mark(lower)

    def is_wanted(text: str, words: set[str]) -> bool:
        return not families or not families.isdisjoint(languages[0].families(words)) or (is_ticked and _has_mark(text))

    if not is_wanted(lower, words):
        return
    for line, lead_in in _lines(message):
        if len(line) < len(message) and not is_wanted(line, words := words_of(line.lower())):
            continue
        for text in _split(line):
            own = words if len(text) == len(line) else words_of(text.lower())
            if (own is words or is_wanted(text, own)) and not text.rstrip("*_) ").endswith(("?", "？")):
                yield Sentence(text, _plain(text), own, languages, lead_in)


def _has_mark(text: str) -> bool:
    return "[x]" in text or (not text.isascii() and any(map(text.__contains__, MARKS)))


def _lines(message: str) -> Iterator[tuple[str, str]]:
    fenced, lead_in = False, ""
    for line in message.split("\n"):
        line = line.strip()
        if line.startswith(("```", "~~~")):
            fenced = not fenced if line.count("```") < 2 else fenced
        elif line and not fenced and line[0] != ">" and "[ ]" not in line[:8]:
            is_item = not line.startswith("**") and _ITEM.match(line)
            yield line, lead_in if is_item else ""
            if not is_item:
                introduces = line[0] == "#" or line.endswith((":", "：", "**"))
                lead_in = line[-120:].rpartition(". ")[2].lower() if introduces else ""


def _split(line: str) -> Iterator[str]:
    start = 0
    quoted = _QUOTED.sub(lambda match: "x" * len(match[0]), line) if '"' in line or not line.isascii() else line
    for end in _END.finditer(quoted):
        yield line[start : end.end()].strip()[:MAX_SENTENCE]
        start = end.end()
    if start < len(line):
        yield line[start : start + MAX_SENTENCE]


def _plain(text: str) -> str:
    plain = text.lower()
    if "`" in plain:
        plain = _CODE.sub(lambda code: "~" if _OUTCOME_IN_CODE.search(code[0]) else code[0].replace(" ", "_"), plain)
    plain = _THOUSANDS.sub(
        "", _QUOTED.sub("~", plain) if '"' in plain or " '" in plain or "~" in plain or not plain.isascii() else plain
    )
    if not plain.isascii():
        plain = plain.translate(_PLAIN)
    return " ".join(plain.replace("*", " ").replace("`", " ").split())
