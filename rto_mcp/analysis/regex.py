"""Regular expressions that cost nothing until they are needed."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property


class Regex:
    """A pattern that is compiled on first use, and run only on text that holds one of its `cues`.

    Cues are plain substrings, in lower case if the pattern ignores case. With none, the pattern always runs.
    """

    def __init__(self, source: str, *cues: str, flags: int = re.IGNORECASE) -> None:
        self._source, self._cues, self._flags = source, cues, flags
        self._ignores_case = bool(flags & re.IGNORECASE)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self._source, self._flags)

    def search(self, text: str) -> re.Match[str] | None:
        return self.regex.search(text) if self._is_cued(text) else None

    def match(self, text: str) -> re.Match[str] | None:
        return self.regex.match(text) if self._is_cued(text) else None

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self.regex.finditer(text) if self._is_cued(text) else iter(())

    def sub(self, replacement: str, text: str) -> str:
        return self.regex.sub(replacement, text) if self._is_cued(text) else text

    def _is_cued(self, text: str) -> bool:
        if not self._cues:
            return bool(text)
        return holds(text.lower() if self._ignores_case else text, self._cues)


def holds(text: str, cues: Iterable[str]) -> bool:
    """Whether any of the cues is in the text. The loop takes half the time of `any`."""
    for cue in cues:  # noqa: SIM110
        if cue in text:
            return True
    return False


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def line_at(text: str, position: int) -> str:
    """The line that holds `position`, or the part of a long line around it."""
    start = text.rfind("\n", 0, position) + 1
    end = text.find("\n", position)
    if position - start > 120:
        start = position - 60
    return text[start : min(len(text) if end < 0 else end, position + 400)].strip()


def ends(text: str, size: int) -> str:
    """The first and last `size` characters of a long text."""
    return text if len(text) <= 2 * size else f"{text[:size]}\n{text[-size:]}"
