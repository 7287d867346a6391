"""Find a reader's quote in the step that it cites. What is kept is the record's own wording, with secrets masked."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from rto_mcp.core.redaction import redact, redact_value
from rto_mcp.core.trace import Step, strings

SHORTEST = 4
"""Fewer characters would be found in almost any step, unless they are the whole of one of its texts."""
LONGEST = 500
"""An excerpt is cut to this."""

_MARKUP = r"\s\"'`“”‘’*_\\|>#+,–—•-"
"""What a reader may add, drop or change in copying. Any other character must match."""
_WORD = re.compile(f"[^{_MARKUP}]+")
_GAP = rf"(?:\x1b\[[\d;]*m|\\[nrt]|[\x00-\x1f{_MARKUP}])*"
_CUT = re.compile(r"\[(?:\.{3}|…)[^\]\n]{0,80}\]|\.{3}|[…→\n]| · ")
_TITLE = re.compile(r"^(?:## )?\[[\d.-]+\][^:\n]{0,100}(?::|$)|^\[system\][^:\n]*:?", re.MULTILINE)
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}(?:\\u[dD][c-fC-F][0-9a-fA-F]{2})?|[nrt"\\/])')


class Quotable:
    """The texts of one step, or those that stand before the first."""

    def __init__(self, texts: Iterable[str], labels: Iterable[str] = ()) -> None:
        """`labels` match what an outline shows around the texts, which a quote may take in."""
        self._texts, self._labels = [redact(text) for text in texts], list(labels)

    @classmethod
    def of(cls, step: Step) -> "Quotable":
        """Without the steps of its subagent."""
        if not (call := step.call):
            return cls([step.text], [r"^(?:agent says|agent thinks|assistant|user):"])
        given = redact_value(call.input)
        labels = [
            rf"^{re.escape(call.name)}\b:?",
            *(rf"[\"']?\b{re.escape(name)}[\"']? ?[:=]" for name in _names(given)),
        ]
        labels += [r'[{}\[\]]|", ?"|^\(|\)$|^\$ ']
        if call.exit_code is not None:
            labels.append(rf"\(?\bexit(?: code| status)? {call.exit_code}\b\)?:?")
        if call.success is False:
            labels.append(rf"\((?:failed|{(call.fault or 'failed').replace('_', ' ')})\):?")
        return cls([step.text, call.name, *strings(given), call.result or "", call.error or ""], labels)

    def find(self, quote: str) -> list[str]:
        """The excerpts that the quote stands for: one, or one for each part between its cuts. None if a part fails."""
        quote = redact(quote).strip()
        for words in dict.fromkeys([quote, _ESCAPE.sub(_unescaped, quote)]):
            parts = [[self._find(words)]]
            if not parts[0][0]:
                parts = [self._part(part.strip()) for part in _CUT.split(_TITLE.sub("", words)) if _WORD.search(part)]
            excerpts = [excerpt for part in parts for excerpt in part]
            if all(excerpts) and (telling := [each for each in excerpts if self._tells(each)]):
                return list(dict.fromkeys(excerpt[:LONGEST].strip() for excerpt in telling))
        return []

    def _part(self, words: str) -> list[str]:
        if (whole := self._find(words)) or not self._labels:
            return [whole]
        return [self._find(each.strip(" ,:")) for each in self._label.split(words) if _WORD.search(each.strip(":"))]

    @cached_property
    def _label(self) -> re.Pattern[str]:
        return re.compile("|".join(self._labels), re.IGNORECASE)

    def _tells(self, excerpt: str) -> bool:
        return len(excerpt) >= SHORTEST or excerpt in map(str.strip, self._texts)

    def _find(self, words: str) -> str:
        if any(words in text for text in self._texts):
            return words
        spaced, unmarked = map(re.escape, words.split()), map(re.escape, _WORD.findall(words.rstrip(".")))
        for pattern in filter(None, (r"\s++".join(spaced), _GAP.join(unmarked))):
            loose = re.compile(pattern, re.IGNORECASE)
            if match := next(filter(None, map(loose.search, self._texts)), None):
                return match[0]
        return ""


def find_in(step: Step, quote: str, label: str = "") -> tuple[list[str], Step]:
    """The excerpts, and the step that holds them: this one or one of its subagent's, that of `label` first."""
    family = dict(_family(step, str(step.index)))
    for each in [family.pop(label, step), *family.values()]:
        if excerpts := Quotable.of(each).find(quote):
            return excerpts, each
    return [], step


def _family(step: Step, label: str) -> Iterator[tuple[str, Step]]:
    yield label, step
    for inner in step.subagent.steps if step.subagent else ():
        yield from _family(inner, f"{label}.{inner.index}")


def _names(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from filter(None, map(str, value))
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _names(item)


def _unescaped(match: re.Match[str]) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{match[0]}"'))
    return match[0]
