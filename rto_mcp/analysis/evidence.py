"""Quotes: short, exact excerpts of a step, with secrets masked."""

from functools import lru_cache

from rto_mcp.core.redaction import masked_line, redact_part
from rto_mcp.core.text import without_escapes
from rto_mcp.core.trace import Step

Quote = tuple[Step, str]

MAX_QUOTE = 200


def excerpt(step: Step, words: str) -> str:
    """The first line of `words`, quoted."""
    return quoted(step, without_escapes(words.strip().partition("\n")[0])[:MAX_QUOTE].strip())


def quoted(step: Step, words: str) -> str:
    """`words` as they stand in the step once it is masked, cut short. Empty if the step does not hold them."""
    words = without_escapes(words)
    for text in map(without_escapes, step.texts()) if words else ():
        if (start := text.find(words)) >= 0:
            return redact_part(text, start, start + len(words))[:MAX_QUOTE].strip()
    return ""


def opening(text: str) -> str:
    """The start of a message as one line, masked."""
    return masked_line(text.lstrip(), MAX_QUOTE)


def code(text: str, limit: int = 80) -> str:
    """Words from a trace, made fit to stand in a sentence."""
    return _code(text[: limit * 50], limit)


@lru_cache(maxsize=64)
def _code(words: str, limit: int) -> str:
    return "`" + masked_line(words, limit).replace("`", "'") + "`"
