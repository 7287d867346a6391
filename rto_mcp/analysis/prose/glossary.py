"""Reads the few words of an order that matter, in eight languages besides English."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

MAX_TEXT = 2000


def says(key: str, text: str) -> bool:
    """Whether the text matches one of the glossary's lists: `forbids`, `hedges` or `part`."""
    return bool(pattern(key).search(text))


def english_words(table: str, text: str) -> list[str]:
    """The `verbs` or the `nouns` of the glossary that the text holds, in English and in order."""
    return list(dict.fromkeys(match.lastgroup or "" for match in pattern(table).finditer(text)))


def with_gloss(message: str) -> str:
    """A short message, followed by what its sentences ask for in English: "skip tests"."""
    if len(message) > MAX_TEXT or " the " in message:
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
def pattern(key: str) -> re.Pattern[str]:
    entry = _glossary()[key]
    if isinstance(entry, dict):
        entry = [f"(?P<{word}>{'|'.join(forms)})" for word, forms in entry.items()]
    return re.compile("|".join(entry), re.IGNORECASE)
