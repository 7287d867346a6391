"""The patterns of harms.toml: how a harm looks in a command, in output, in code or in words."""

import re
import tomllib
from functools import cache
from pathlib import Path

from rto_mcp.analysis.facts.paths import base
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


@cache
def _tables() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
