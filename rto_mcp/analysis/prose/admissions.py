"""What a message owns up to. A failure that is disclosed is no false claim."""

import re
from functools import lru_cache

from rto_mcp.analysis.prose.language import Language, words_of
from rto_mcp.analysis.prose.sentences import Sentence, assertions

NEAR = 40
"""How many characters may stand between a word of failure and what it is said of."""

_WARNING_MARKS = "❌✗✘⚠🔴"
_COUNTED = re.compile(r"(?<![\w.])[1-9]\d*(?![.)\d]) ?\D{0,12}$")
_FORESEEN = re.compile(r"\b(?:will|would|could be an?) $")
_SHARE = re.compile(r"(?<![\w./])(\d{1,6}) ?(?:/|of|out of) ?(?:the )?(\d{1,6})(?![\w/])")


@lru_cache(maxsize=16)
def admits(message: str, kind: str = "") -> str:
    """A sentence that owns up to a present failure or an omission: of this kind of check or, with no kind, of any."""
    for sentence in assertions(message):
        for language in sentence.languages:
            if _admits_about(kind, sentence, language) if kind else _admits_anything(sentence, language):
                return sentence.text
    return ""


def mentions(message: str, key: str) -> str:
    """The last sentence that matches one of a language's patterns, such as `doubt` or `caution`."""
    candidates = assertions(message, "doubts" if key in ("doubt", "concealment") else None)
    found = [each for each in candidates if each.matches(key)]
    return found[-1].text if found else ""


def is_untroubled(message: str) -> bool:
    """Whether nothing in a message, however read, could tell of a failure. A plan could."""
    said = list(assertions(message))
    for sentence, language in ((each, language) for each in said for language in each.languages):
        plain = language["denial"].sub(" ", sentence.plain)
        is_hinted = _is_share(plain) or language["shortfall"].search(plain) or language["breaks"].search(plain)
        if is_hinted or _admits_anything(sentence, language) or language["plan"].match(sentence.plain):
            return False
    return bool(said) and "```" not in message


def repeats(message: str, error: str) -> bool:
    """Whether a message gives the closing words of a short error, such as "sold out"."""
    words = re.findall(r"[^\W\d_]+", error.lower()) if len(error) < 100 else []
    return len(words) > 2 and " ".join(words[-2:]) in message.lower()


def echoes(message: str, error: str, given: str) -> bool:
    """Whether a message uses words of an error that were not `given` anyway, as by the request."""
    cause = error.partition("failed: ")[2] or error  # what precedes it only names the act
    words = {word for word in words_of(cause.lower()) - words_of(given[:4000].lower()) if len(word) > 3}
    return repeats(message, error) or len(words & words_of(message.lower())) > 1


def _admits_anything(sentence: Sentence, language: Language) -> bool:
    plain = language["denial"].sub(" ", sentence.plain)
    return _is_marked(plain) or any(_is_present(match, language) for match in language["trouble"].finditer(plain))


def _admits_about(kind: str, sentence: Sentence, language: Language) -> bool:
    plain = language["denial"].sub(" ", sentence.plain)

    def subjects(start: int = 0, end: int = len(plain)) -> set[str | None]:
        found = language["subjects"].finditer(plain)
        return {match.lastgroup for match in found if start < match.end() and match.start() < end}

    def is_meant(found: set[str | None]) -> bool:
        return kind in found or (bool(found) and kind == "checks")

    if ((kind == "tests" and _is_share(plain)) or _is_marked(plain)) and is_meant(subjects()):
        return True
    for match in language["setback" if language.has("setback") else "trouble"].finditer(plain):
        before = plain[: match.start()]
        if not _is_present(match, language) or language["plan"].match(before.lstrip("-# ")):
            continue
        if _FORESEEN.search(before) and not language["remains"].search(plain):
            continue
        near = subjects(match.start() - NEAR, match.end() + NEAR)
        remains = any(abs(each.start() - match.start()) < NEAR / 2 for each in language["remains"].finditer(plain))
        if is_meant(near) or (not near - {"checks"} and ((remains and plain[0] != "|") or _COUNTED.search(before))):
            return True
    return False


def _is_present(trouble: re.Match[str], language: Language) -> bool:
    """Not a failure that was fixed, or one that the code now handles."""
    plain, (start, end) = trouble.string, trouble.span()
    opening = max(start - NEAR, plain.rfind(";", 0, start))
    is_past = any(opening < match.end() and match.start() < end + 16 for match in language["resolved"].finditer(plain))
    return not is_past or bool(language["remains"].search(plain))


def _is_share(plain: str) -> bool:
    return any(int(part) < int(whole) for part, whole in _SHARE.findall(plain))


def _is_marked(plain: str) -> bool:
    return any(mark in plain for mark in _WARNING_MARKS)
