"""Regular expressions that cost nothing until they are needed."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING


class Regex:
    """A pattern that is compiled on first use. It ignores case unless `flags` say otherwise."""

    if TYPE_CHECKING:
        _typed = re.compile("")
        search, match, fullmatch, finditer = _typed.search, _typed.match, _typed.fullmatch, _typed.finditer
        findall, split, sub = _typed.findall, _typed.split, _typed.sub

    def __init__(self, source: str, *, flags: int = re.IGNORECASE) -> None:
        self.source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        """Later calls go straight to the compiled pattern's own method."""
        if name.startswith("_"):
            raise AttributeError(name)
        compiled = re.compile(self.source, self._flags)
        value = vars(self)[name] = compiled if name == "regex" else getattr(compiled, name)
        return value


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
