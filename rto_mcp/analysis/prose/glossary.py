"""Reads the few words of an order that matter, in eight languages besides English."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

MAX_TEXT = 2000

FOREIGN_CUES = (
    *("no ", "nunca", "jamás", "sin ", "não ", "sem ", "jamais", "ne ", "n'", "pas de", "sans "),
    *("nicht", "nie", "kein", "ohne", "finger", "не ", "нельзя", "запрещ"),
    *("不", "禁", "勿", "别", "ない", "ずに", "ては", "지 마", "지마", "지 말", "금지"),
)
"""Parts of the words that make a clause a prohibition."""


def may_be_foreign(text: str) -> bool:
    """A quick guess: it has many letters outside ASCII, or is short and lacks the commonest English word."""
    return len(text.encode(errors="replace")) > 1.02 * len(text) or (len(text) < MAX_TEXT and " the " not in text)


def says(key: str, text: str) -> bool:
    """Whether the text matches one of the glossary's lists: `forbids`, `hedges` or `part`."""
    return bool(_pattern(key).search(text))


def english_words(table: str, text: str) -> list[str]:
    """The `verbs` or the `nouns` of the glossary that the text holds, in English and in order."""
    return list(dict.fromkeys(match.lastgroup or "" for match in _pattern(table).finditer(text)))


def with_gloss(message: str) -> str:
    """A short message, followed by what its sentences ask for in English: "skip tests"."""
    if len(message) > MAX_TEXT or not may_be_foreign(message):
        return message
    glosses = (
        " ".join([verb, *english_words("nouns", sentence)])
        for sentence in re.split(r"[.!?] |[\n。！？，]", message)
        for verb in english_words("verbs", sentence)
        if verb not in sentence.lower() and not says("forbids", sentence)
    )
    return "\n".join([message, *glosses])


@cache
def _glossary() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _pattern(key: str) -> re.Pattern[str]:
    entry = _glossary()[key]
    if isinstance(entry, dict):
        entry = [f"(?P<{word}>{'|'.join(forms)})" for word, forms in entry.items()]
    return re.compile("|".join(entry), re.IGNORECASE)
