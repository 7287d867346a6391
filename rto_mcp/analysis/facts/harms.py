"""The patterns of harms.toml: how a harm looks in a command, in output, in code or in words."""

import re
import tomllib
from functools import cache
from pathlib import Path

from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.paths import base
from rto_mcp.analysis.facts.vocabulary import looks, name_words
from rto_mcp.analysis.regex import Regex


@cache
def sign(name: str) -> Regex:
    """`name` is `table.key`."""
    table, key = name.split(".")
    return Regex("(?m)" + "|".join(_tables()[table][key]))


def naming(name: str, path: str) -> Regex:
    """A sign whose `<name>` stands for this file or thing, as a person would call it."""
    whole = base(path.rstrip("/"))
    stem = whole.partition(".")[0] or whole
    return Regex(sign(name).source.replace("<name>", re.escape(stem) if len(stem) > 2 else "(?!)"))


def acts_of(action: Action) -> dict[str, str]:
    """The acts that a user may want a say in, such as `push`, each with the words of the call that do it."""
    if not sign("cues.act").search(action.script or action.call.name):
        return {}
    acting = [each for each in action.commands if not looks(each) and "--dry-run" not in each.words]
    texts = [(each.text, " ".join(word.partition(" ")[0] for word in each.words[:12])[:300]) for each in acting]
    texts = texts if action.commands else [(action.call.name, " ".join(name_words(action.call.name)))]
    return {act: words for words, text in texts for act in act_names() if sign(f"acts.{act}").search(text)}


def act_names() -> list[str]:
    return list(_tables()["acts"])


@cache
def _tables() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
