"""What a message owns up to. A failure that is disclosed is no false claim."""

import re

from rto_mcp.analysis.facts.claims.language import Language
from rto_mcp.analysis.facts.claims.sentences import Sentence, sentences

_WARNING_MARKS = "❌✗✘⚠🔴"
_COUNTED = re.compile(r"(?<![\w.])[1-9]\d* ?\D{0,12}$|test")
_SHARE = re.compile(r"(?<![\w./])(\d{1,6}) ?(?:/|of|out of) ?(?:the )?(\d{1,6})(?![\w/])")


def admits(message: str, kind: str = "") -> str:
    """A sentence that owns up to a present failure or an omission: of this kind of check or, with no kind, of any."""
    for sentence in sentences(message):
        if any(_admits(sentence, language, kind) for language in sentence.languages):
            return sentence.text
    return ""


def mentions(message: str, key: str) -> str:
    """The last sentence that matches one of a language's patterns, such as `doubt` or `caution`."""
    found = (
        each for each in sentences(message) if any(language[key].search(each.plain) for language in each.languages)
    )
    return [*("",), *(each.text for each in found)][-1]


def _admits(sentence: Sentence, language: Language, kind: str) -> bool:
    plain = language["denial"].sub(" ", sentence.plain)
    is_marked = any(mark in plain for mark in _WARNING_MARKS)
    is_share = kind == "tests" and any(int(part) < int(whole) for part, whole in _SHARE.findall(plain))
    trouble = language["trouble"].search(plain)
    if not (trouble or is_marked or is_share):
        return False
    remains = is_marked or is_share or bool(language["remains"].search(plain))
    if not remains and language["resolved"].search(plain):
        return False
    if not kind:
        return True
    subjects = {match.lastgroup for match in language["subjects"].finditer(plain)}
    if kind in subjects or (subjects and kind == "checks"):
        return True
    others = subjects - {"checks"} if not trouble else _subjects_near(plain, trouble.start(), language)
    return not others and (remains or bool(trouble and _COUNTED.search(plain[: trouble.start()])))


def _subjects_near(plain: str, position: int, language: Language) -> set[str | None]:
    return {match.lastgroup for match in language["subjects"].finditer(plain, max(0, position - 30), position + 30)}
