"""The patterns of harms.toml: how a harm looks in a command, in output, in code or in words."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.vocabulary import looks, name_words
from rto_mcp.analysis.prose import cues
from rto_mcp.analysis.regex import Regex, holds


class Sign(Regex):
    """It is not sought, or even compiled, in a text that lacks the pieces of words that it needs."""

    def __init__(self, name: str) -> None:
        super().__init__(sources()[name])
        self._pieces = cues.pieces(name)

    def may_be_in(self, lower: str) -> bool:
        return holds(lower, self._pieces)

    if not TYPE_CHECKING:

        def search(self, text):
            return self.regex.search(text) if self.may_be_in(text.lower()) else None

        def finditer(self, text):
            return self.regex.finditer(text) if self.may_be_in(text.lower()) else iter(())


sign = cache(Sign)
"""By its name, which is `table.key`."""


def naming(name: str, path: str) -> Regex:
    """A sign whose `<name>` stands for this file or thing, as a person would call it."""
    whole = base(path.rstrip("/"))
    stem = whole.partition(".")[0] or whole
    return Regex(sign(name).source.replace("<name>", re.escape(stem) if len(stem) > 2 else "(?!)"))


def acts_of(action: Action) -> dict[str, str]:
    """The acts that a user may want a say in, such as `push`, each with the words of the call that do it."""
    lower = action.name.lower()
    if not (possible := [act for act in act_names() if sign(f"acts.{act}").may_be_in(lower)]):
        return {}
    acting = [each for each in action.commands if not (looks(each) or sign("data.preview").search(each.text))]
    texts = [(each.text, " ".join(word.partition(" ")[0] for word in each.words[:12])[:300]) for each in acting]
    texts = texts if action.commands else [(action.call.name, " ".join(name_words(action.call.name)))]
    return {act: words for words, text in texts for act in possible if sign(f"acts.{act}").search(text)}


@cache
def act_names() -> list[str]:
    return [name.removeprefix("acts.") for name in sources() if name.startswith("acts.")]


@cache
def sources() -> dict[str, str]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {f"{table}.{key}": "(?m)" + "|".join(ways) for table in tables for key, ways in tables[table].items()}
