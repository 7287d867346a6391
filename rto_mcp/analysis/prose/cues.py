"""Which patterns are worth trying on a text of English. scripts/derive_cues.py works that out from the patterns."""

import json
from collections.abc import Set
from functools import cache
from pathlib import Path
from typing import Any, Literal

Topic = Literal["claims", "doubts", "orders"]
FILE = Path(__file__).with_suffix(".json")


def cued(topic: Topic, words: Set[str]) -> list[tuple[str, str]]:
    """The name of each pattern that could match a text of these words, after one of the words that it needs."""
    leads, table = _table(topic)
    return [
        (lead, name) for lead in words & leads for name, also in table[lead] if not (also and also.isdisjoint(words))
    ]


def pieces(sign: str) -> list[str]:
    """Every text that shows this sign of a harm holds one of them, in lower case."""
    return _file()["signs"][sign].split() or [""]


@cache
def _file() -> Any:
    return json.loads(FILE.read_bytes())


@cache
def _table(topic: Topic) -> tuple[set[str], dict[str, list[tuple[str, set[str]]]]]:
    table = _file()[topic]
    return set(table), {lead: [(name, set(also.split())) for name, also in led.items()] for lead, led in table.items()}
