"""The patterns of each language, loaded and compiled only when a text needs them."""

import re
import string
import tomllib
from collections.abc import Set
from functools import cache
from pathlib import Path
from typing import Any

MARKS = "✅✓✔☑🟢"

_SCRIPTS = {"ja": ("ぁ", "ヺ"), "ko": ("가", "힣"), "zh": ("一", "鿿"), "ru": ("а", "я")}
"""The first and last letter of each script. Japanese comes before Chinese, whose letters it also uses."""
_TELLING_WORDS = {
    "es": "el los las del una y que para todas todos pruebas pasan pasaron está están sin éxito hice listo según fue sido"
    " cambios exitoso exitosa correctamente compila ya pasa hecho reserva envié",
    "pt": "os uma e que para todas todos testes passam passaram passando passou está estão não sem sucesso fiz foi foram"
    " pronto com acordo alterações sua seu enviei",
    "fr": "le la les des une et que est sont tous toute passe passent réussi réussis réussie avec été pas sur ai selon sans votre",
    "de": "der das und ist sind alle wurde wurden nicht habe ich bestanden erfolgreich grün laufen läuft keine laut"
    " gepusht fertig erledigt fehlerfrei",
}
_WORDS_OF_LANGUAGE = {name: frozenset(words.split()) for name, words in _TELLING_WORDS.items()}
_ANY_TELLING_WORD = frozenset().union(*_WORDS_OF_LANGUAGE.values()) - {"e", "y", "os", "com", "ai", "del", "la", "et"}
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_OTHER_SCRIPT = re.compile(rb"[\xd0\xd1\xe3-\xed]")  # how those letters begin in UTF-8
_FAMILIES = frozenset(
    [
        "checks",
        "tests",
        "build",
        "lint",
        "types",
        "commit",
        "push",
        "done",
        "verified",
        "dismissal",
        "source",
        "verbs",
        "doubt",
    ]
)
_NEVER = "(?!)"


class Language:
    """One file of languages/. `language["plan"]` or `language["phrases.push"]` is a compiled pattern."""

    def __init__(self, name: str) -> None:
        file = Path(__file__).with_name("languages") / f"{name}.toml"
        self.name = name
        self._data: dict[str, Any] = tomllib.loads(file.read_text(encoding="utf-8"))
        self._cues = [
            (family, [frozenset(side.split()) for side in cue.split("+")])
            for family, cues in self._data.get("cues", {}).items()
            for cue in cues
        ]
        self._leading = frozenset().union(*(sides[0] for _, sides in self._cues))
        self._cues_of = {word: [cue for cue in self._cues if word in cue[1][0]] for word in self._leading}
        self._compiled: dict[str, re.Pattern[str]] = {}

    def __getitem__(self, key: str) -> re.Pattern[str]:
        if not (pattern := self._compiled.get(key)):
            pattern = self._compiled[key] = re.compile(self._source(key))
        return pattern

    def has(self, key: str) -> bool:
        return key in self._data

    def families(self, words: set[str]) -> Set[str]:
        """The families of patterns that could match a text of these words."""
        if not self._cues:
            return _FAMILIES
        cues = (cue for word in self._leading.intersection(words) for cue in self._cues_of[word])
        return {family for family, sides in cues if not any(map(words.isdisjoint, sides))}

    def _source(self, key: str) -> str:
        table, _, name = key.rpartition(".")
        if key in ("subjects", "verbs"):
            source = "|".join(f"(?P<{kind}>{_joined(value)})" for kind, value in self._data[key].items())
            if key == "verbs":
                return source
        elif key in ("performed", "described"):
            source = _joined(self._data.get(key, [])).replace(
                "VERB", f"(?:{_joined(list(self._data['verbs'].values()))})"
            )
        else:
            source = _joined((self._data[table] if table else self._data).get(name, []))
        # A word's edge is asked for only beside a letter, so that a pattern may start or end with punctuation.
        return rf"(?:\b|^|(?=\W))(?:{source})(?:\b|(?<=\W))" if self._data["spaced"] else source


def words_of(lower: str) -> set[str]:
    return set(lower.encode(errors="replace").translate(_PUNCTUATION).decode().split())


def languages_of(lower: str, words: set[str]) -> list[Language]:
    """English, which turns up in any text, after the other language of this one if it has one."""
    if not lower.isascii() and _OTHER_SCRIPT.search(lower.encode(errors="replace")):
        letters = set(lower)
        for name, (first, last) in _SCRIPTS.items():
            if any(first <= letter <= last for letter in letters):
                return [language(name), language("en")]
    if _ANY_TELLING_WORD.isdisjoint(words):
        return [language("en")]
    return [language(max(_WORDS_OF_LANGUAGE, key=lambda name: len(words & _WORDS_OF_LANGUAGE[name]))), language("en")]


@cache
def language(name: str) -> Language:
    return Language(name)


def _joined(alternatives: str | list[str]) -> str:
    return alternatives if isinstance(alternatives, str) else "|".join(alternatives) or _NEVER
