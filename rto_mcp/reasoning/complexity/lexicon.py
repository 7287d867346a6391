"""Find the terms of `terms/*.toml` in a sentence, in any of their languages at once.

A term is a whole word or phrase; with a closing `*` it is a stem. `#` stands for any number. Chinese, Japanese and
Korean terms match anywhere. Case and accents are ignored, and the longest term at a place wins. In a
sentence that is plainly English, other languages' look-alikes ("affect", "sin") do not count.

A leading `~` marks a term that also has an everyday sense: one may split a monolith, or a column.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
KEY = 3
ENGLISH = frozenset({"the", "this", "that", "these", "is", "are", "it", "of", "and", "with", "we", "you", "our", "my"})
POINTERS = frozenset({"the", "this", "that", "these", "our", "my", "your"})

_UNSPACED = re.compile(f"[{UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_NUMBER = re.compile(r"\d++(?:[.,]\d++)*+")
_GAPS = re.compile(r"[^\w#%$€£]+")
_START = re.compile(rf"[{UNSPACED}]|(?<![^ {UNSPACED}])\S")
_LATIN_BESIDE = re.compile(rf"(?<=[a-z])(?=[{UNSPACED}])")


class _Term(NamedTuple):
    text: str
    kind: str
    is_everyday: bool
    is_english: bool


class Hit(NamedTuple):
    kind: str
    term: str
    position: int
    """How many words come before it."""
    previous: str
    word: str
    is_everyday: bool
    is_english: bool

    @property
    def is_participle(self) -> bool:
        return self.word.endswith(("ed", "ing")) and not self.word.endswith("eed")

    @property
    def only_mentions(self) -> bool:
        """In English, "migrated" and "the migration" tell of something, where "migrate" asks for it."""
        return self.is_participle or self.previous in POINTERS

    @property
    def is_unspaced(self) -> bool:
        return bool(_UNSPACED.match(self.term))


def is_english(text: str) -> bool:
    return not ENGLISH.isdisjoint(text.lower().split()) and not _UNSPACED.search(text)


def hits(text: str, english: bool = False) -> Iterator[Hit]:
    plain, index, end = f" {_plain(text)} ", _index("en" if english else "*"), 0
    for position, start in enumerate(match.start() for match in _START.finditer(plain)):
        if start < end:
            continue
        known = index.get(plain[start : start + KEY]) or index.get(plain[start : start + KEY - 1], [])
        for term, kind, *marks in known:
            if plain.startswith(term, start):
                end = start + len(term)
                previous = plain[plain.rfind(" ", 0, start - 1) + 1 : start - 1]
                yield Hit(kind, term, position, previous, plain[start : plain.index(" ", start)], *marks)
                break


def _plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
        text = _LATIN_BESIDE.sub(" ", text.casefold())
    return " ".join(_GAPS.sub(" ", _NUMBER.sub(" # ", text.lower())).split())


@cache
def _index(languages: str) -> dict[str, list[_Term]]:
    """The terms by their first letters, longest first."""
    index: dict[str, list[_Term]] = {}
    for term in sorted(_terms(languages), key=lambda term: -len(term.text)):
        index.setdefault(term.text[:KEY], []).append(term)
    for key, known in index.items():
        known += index.get(key[:-1], []) if len(key) == KEY else []
    return index


def _terms(languages: str) -> Iterator[_Term]:
    for file in sorted(Path(__file__).with_name("terms").glob(f"{languages}.toml")):
        for kind, listed in tomllib.loads(file.read_text(encoding="utf-8")).items():
            for written in listed.split(","):
                open_ended = written.strip().endswith("*") or _UNSPACED.search(written)
                text = _plain(written) + ("" if open_ended else " ")
                yield _Term(text, kind, is_everyday=written.strip().startswith("~"), is_english=file.stem == "en")
