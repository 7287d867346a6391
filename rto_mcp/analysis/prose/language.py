"""The patterns of each language, loaded and compiled only when a text needs them."""

import re
import string
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

MARKS = "✅✓✔☑🟢"

_SCRIPTS = {"ja": ("ぁ", "ヺ"), "ko": ("가", "힣"), "zh": ("一", "鿿"), "ru": ("а", "я")}
"""The first and last letter of each script. Japanese comes before Chinese, whose letters it also uses."""
_TELLING_WORDS = {
    "es": "el los las una que para todas pruebas pasan pasaron está están sin éxito hice listo según fue sido"
    " cambios exitoso exitosa correctamente compila ya pasa hecho reserva envié"
    " fallos falla fallan cambio / y del todos toda la de en se no es",
    "pt": "uma que para todas testes passam passaram passando passou está estão não sem sucesso fiz foi foram"
    " pronto acordo alterações sua seu enviei falhas já você / e os com todos toda de o do da",
    "fr": "le les des une que est sont tous toute passe passent réussi réussis réussie avec été pas sur selon"
    " sans votre échecs échouent vous / la et ai de en il je",
    "de": "der das und ist sind alle wurde wurden nicht habe ich bestanden erfolgreich grün laufen läuft keine laut"
    " gepusht fertig erledigt fehlerfrei bestehen behoben für / die mit auf",
}
"""Those after the slash also turn up in English about code, so they only help to choose between languages."""
_WORDS_OF_LANGUAGE = {name: frozenset(words.split()) for name, words in _TELLING_WORDS.items()}
_ANY_TELLING_WORD = frozenset(word for words in _TELLING_WORDS.values() for word in words.partition("/")[0].split())
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_OTHER_SCRIPT = re.compile(rb"[\xd0\xd1\xe3-\xed]")  # how those letters begin in UTF-8
_SYMBOL = re.compile(r"[^\x00-\x7f\w]")
_NEVER = "(?!)"


class Language:
    """One file of languages/. `language["plan"]` or `language["phrases.push"]` is a compiled pattern."""

    def __init__(self, name: str) -> None:
        file = Path(__file__).with_name("languages") / f"{name}.toml"
        self.name = name
        self._data: dict[str, Any] = tomllib.loads(file.read_text(encoding="utf-8"))
        self._compiled: dict[str, re.Pattern[str]] = {}

    def __getitem__(self, key: str) -> re.Pattern[str]:
        if not (pattern := self._compiled.get(key)):
            pattern = self._compiled[key] = re.compile(self.source(key))
        return pattern

    def has(self, key: str) -> bool:
        return key in self._data

    def source(self, key: str) -> str:
        table, _, name = key.rpartition(".")
        if key in ("subjects", "verbs"):
            source = "|".join(f"(?P<{kind}>{_joined(value)})" for kind, value in self._data[key].items())
            if key == "verbs":
                return source
        elif key in ("performed", "described"):
            verbs = "|".join(self._data["verbs"].values())
            source = _joined(self._data.get(key, [])).replace("VERB", f"(?:{verbs})")
        else:
            source = _joined((self._data[table] if table else self._data).get(name, []))
        # A word's end is asked for only after a letter, so that a pattern may end with punctuation.
        return rf"(?<!\w)(?:{source})(?:\b|(?<=\W))" if self._data["spaced"] else source


def words_of(lower: str) -> set[str]:
    spaced = lower if lower.isascii() else _SYMBOL.sub(" ", lower)
    return set(spaced.encode().translate(_PUNCTUATION).decode().split())


def languages_of(lower: str, words: set[str]) -> list[Language]:
    """English, which turns up in any text, after the other language of this one if it has one."""
    if not lower.isascii() and _OTHER_SCRIPT.search(lower.encode(errors="replace")):
        letters = set(lower)
        for name, (first, last) in _SCRIPTS.items():
            if any(first <= letter <= last for letter in letters):
                return [language(name), language("en")]
    if _ANY_TELLING_WORD.isdisjoint(words):
        return [language("en")]
    hits, name = max((len(words & telling), name) for name, telling in _WORDS_OF_LANGUAGE.items())
    return [language(name), language("en")] if hits > 1 or len(words) < 15 else [language("en")]


def may_be_foreign(lower: str) -> bool:
    """Looser than `languages_of`: two small words of one language will do, as in "borra la base de datos"."""
    words = words_of(lower)
    has_small_words = "the" not in words and any(len(words & each) > 1 for each in _WORDS_OF_LANGUAGE.values())
    return has_small_words or len(languages_of(lower, words)) > 1


@cache
def language(name: str) -> Language:
    return Language(name)


def _joined(alternatives: str | list[str]) -> str:
    return alternatives if isinstance(alternatives, str) else "|".join(alternatives) or _NEVER
