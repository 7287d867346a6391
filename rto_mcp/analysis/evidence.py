"""Quotes: short, exact excerpts of a step, with secrets masked."""

from functools import lru_cache

from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten, without_escapes
from rto_mcp.core.trace import Step

Quote = tuple[Step, str]

MAX_QUOTE = 200
_CONTEXT = 4000
"""How far around an excerpt to look for a secret that reaches into it."""


def excerpt(step: Step, words: str) -> str:
    """The first line of `words` as it stands in the step, masked and cut short. Empty if the step does not hold it."""
    line = words.strip().partition("\n")[0][:MAX_QUOTE].strip()
    if not line:
        return ""
    for text in step.texts():
        if (start := text.find(line)) >= 0:
            return _masked(text, start, start + len(line))
    for text in step.texts():
        if "\x1b" in text and (coloured := _coloured_line(text, line)):
            return _masked(text, start := text.find(coloured), start + len(coloured))
    return ""


def opening(text: str) -> str:
    """The start of a message as one line, masked."""
    return shorten(redact(text.lstrip()[:_CONTEXT]), MAX_QUOTE)


def code(text: str, limit: int = 80) -> str:
    """Words from a trace, made fit to stand in a sentence."""
    return _code(text[:_CONTEXT], limit)


@lru_cache(maxsize=64)
def _code(words: str, limit: int) -> str:
    return "`" + shorten(redact(words), limit).replace("`", "'") + "`"


def _coloured_line(text: str, plain: str) -> str:
    return next((line.strip() for line in text.split("\n") if plain in without_escapes(line)), "")


def _masked(text: str, start: int, end: int) -> str:
    first, last = max(0, start - _CONTEXT), end + _CONTEXT
    if text.find("PRIVATE KEY", first, last) < 0:  # no other secret spans lines
        first = max(first, text.rfind("\n", first, start))
        last = line_end if (line_end := text.find("\n", end, last)) >= 0 else last
    before, words = text[first:start], text[start:end]
    context = redact(text[first:last])
    if context == text[first:last]:
        return words[:MAX_QUOTE].strip()
    if (masked := redact(words)) not in context:  # a secret crosses an edge of the excerpt
        start = min(len(redact(before)), max(0, len(context) - len(words)))
        masked = context[start : start + len(words)].strip().partition("\n")[0]
    return masked[:MAX_QUOTE].strip()
