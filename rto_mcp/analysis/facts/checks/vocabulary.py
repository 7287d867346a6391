"""The lists of words in vocabulary.toml."""

import tomllib
from functools import cache
from pathlib import Path


@cache
def vocabulary(table: str) -> dict[str, frozenset[str]]:
    return {key: frozenset(words.split()) for key, words in _tables()[table].items()}


@cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
