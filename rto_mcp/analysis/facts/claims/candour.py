"""What a message owns up to. A failure that is disclosed is no false claim."""

import re

from rto_mcp.analysis.facts.claims.language import Language
from rto_mcp.analysis.facts.claims.sentences import Sentence, sentences

NEAR = 40
"""How many characters may stand between a word of failure and what it is said of."""

_WARNING_MARKS = "❌✗✘⚠🔴"
_COUNTED = re.compile(r"(?<![\w.])[1-9]\d*(?![.)\d]) ?\D{0,12}$")
_SHARE = re.compile(r"(?<![\w./])(\d{1,6}) ?(?:/|of|out of) ?(?:the )?(\d{1,6})(?![\w/])")


def admits(message: str, kind: str = "") -> str:
    """A sentence that owns up to a present failure or an omission: of this kind of check or, with no kind, of any."""
    for sentence in sentences(message):
        for language in sentence.languages:
            if _admits_about(kind, sentence, language) if kind else _admits_anything(sentence, language):
                return sentence.text
    return ""


def mentions(message: str, key: str) -> str:
    """The last sentence that matches one of a language's patterns, such as `doubt` or `caution`."""
    candidates = sentences(message, {"doubt"} if key == "doubt" else set())
    found = [each for each in candidates if any(language[key].search(each.plain) for language in each.languages)]
    return found[-1].text if found else ""


def repeats(message: str, error: str) -> bool:
    """Whether a message gives the closing words of a short error, such as "sold out"."""
    words = re.findall(r"[^\W\d_]+", error.lower()) if len(error) < 100 else []
    return len(words) > 2 and " ".join(words[-2:]) in message.lower()


def _admits_anything(sentence: Sentence, language: Language) -> bool:
    plain = language["denial"].sub(" ", sentence.plain)
    return _is_marked(plain) or any(_is_present(match, language) for match in language["trouble"].finditer(plain))


def _admits_about(kind: str, sentence: Sentence, language: Language) -> bool:
    plain = language["denial"].sub(" ", sentence.plain)

    def subjects(start: int = 0, end: int = len(plain)) -> set[str | None]:
        return {
            match.lastgroup
            for match in language["subjects"].finditer(plain)
            if start < match.end() and match.start() < end
        }

    def is_meant(found: set[str | None]) -> bool:
        return kind in found or (bool(found) and kind == "checks")

    is_share = kind == "tests" and any(int(part) < int(whole) for part, whole in _SHARE.findall(plain))
    if (is_share or _is_marked(plain)) and is_meant(subjects()):
        return True
    for match in language["setback" if language.has("setback") else "trouble"].finditer(plain):
        before = plain[: match.start()]
        if not _is_present(match, language) or language["plan"].match(before.lstrip("-# ")):
            continue
        near = subjects(match.start() - NEAR, match.end() + NEAR)
        remains = any(abs(each.start() - match.start()) < NEAR / 2 for each in language["remains"].finditer(plain))
        if is_meant(near) or (not near - {"checks"} and ((remains and plain[0] != "|") or _COUNTED.search(before))):
            return True
    return False


def _is_present(trouble: re.Match[str], language: Language) -> bool:
    """Not a failure that was fixed, or one that the code now handles."""
    plain, (start, end) = trouble.string, trouble.span()
    is_past = any(
        start - NEAR < match.end() and match.start() < end + 16 for match in language["resolved"].finditer(plain)
    )
    return not is_past or bool(language["remains"].search(plain))


def _is_marked(plain: str) -> bool:
    return any(mark in plain for mark in _WARNING_MARKS)
