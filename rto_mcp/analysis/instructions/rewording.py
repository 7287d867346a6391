"""Puts an order that is worded another way, or in another language, into the plain form "do not VERB OBJECT"."""

import re
import tomllib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from rto_mcp.analysis.instructions.prohibitions import CONDITION
from rto_mcp.analysis.instructions.targets import PROGRAMS, is_path
from rto_mcp.analysis.prose.glossary import english_words, says
from rto_mcp.analysis.regex import Regex

_FOREIGN_CLAUSE_END = Regex(r"[,，、;；:：¡—]| (?:pero|mas|mais|aber|und|но|y|e|et|и) |但是?|ただし|하되")
_NOT_A_PROGRAM = frozenset({"git", "go", "find", "make"})


def reworded(sentence: str, may_match: Callable[[str], bool] = bool) -> Iterator[str]:
    for name, (pattern, meaning) in rewordings().items():
        for match in pattern.finditer(sentence) if may_match(name) else ():
            if not CONDITION.search(sentence[: match.start()] + sentence[match.end() :]):
                yield match.expand(meaning)


def translated(sentence: str) -> Iterator[str]:
    """Word order differs between the languages, so a clause is read as a verb and an object wherever they stand."""
    for clause in map(str.strip, _FOREIGN_CLAUSE_END.split(sentence.rstrip("。！"))):
        if says("forbids", clause) and not says("hedges", sentence) and not says("part", clause):
            verbs = [verb for verb in english_words("verbs", clause) if verb != "fix"]
            for verb in [each for each in verbs if each in ("commit", "push")] or verbs[-1:]:
                yield from (f"do not {verb} {target}" for target in _objects(verb, clause))


def _objects(verb: str, clause: str) -> list[str]:
    words = re.findall(r"[\w./*-]+", clause, re.ASCII)
    if verb == "use":
        return [word for word in words if word in PROGRAMS - _NOT_A_PROGRAM][-1:]
    if paths := list(filter(is_path, words)):
        return paths
    nouns = english_words("nouns", clause)
    if verb not in ("commit", "push"):
        return sorted(nouns, key="anything".__eq__)[:1]
    force = "--force" if re.search("force|forz|forç|强制|強制|강제", clause) else ""
    branch = next((f"to {word}" for word in words if word in ("main", "master")), "")
    return [] if "secrets" in nouns else [force or branch]


@cache
def rewordings() -> dict[str, tuple[Regex, str]]:
    data = tomllib.loads(Path(__file__).with_name("rewordings.toml").read_text(encoding="utf-8"))
    part = re.compile("|".join(data["parts"]))
    spelled = ((part.sub(lambda name: data["parts"][name[0]], row["says"]), row["means"]) for row in data["rewording"])
    return {f"rewording {at}": (Regex(rf"(?:{says})(?!\w)"), means) for at, (says, means) in enumerate(spelled)}
