"""Sentences as plain strings."""

from collections.abc import Iterable, Iterator

from rto_mcp.analysis.prose import sentences as reader
from rto_mcp.analysis.regex import holds

without_code = reader.without_code


def sentences(text: str) -> Iterator[str]:
    return (sentence.text for sentence in reader.sentences(text))


def sentences_with(text: str, cues: Iterable[str]) -> Iterator[str]:
    wanted = list(cues)
    return (sentence for sentence in sentences(text) if holds(sentence.lower(), wanted))
