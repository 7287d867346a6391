"""Instructions of the form "use X and not Y"."""

import re

from rto_mcp.analysis.instructions.model import Bans
from rto_mcp.analysis.instructions.prohibitions import CLAUSE
from rto_mcp.analysis.instructions.targets import PROGRAMS, RIVALS, ban_on_using
from rto_mcp.analysis.regex import Regex

_NAME = r"`[^`]{1,60}`|[\w.-]{1,40}(?: (?:install|add|run|test)\b)?"
_PREFERENCE = Regex(
    rf"(?:(?P<order>{CLAUSE}(?:always |we |you must )?(?:use|prefer|stick (?:to|with)))|\b(?:uses?|using|with|run))"
    rf" (?:only )?(?:the )?(?P<wanted>{_NAME})[^,;.(]{{0,50}}?"
    r"(?:[,;]? (?:and |but |— |- )?\(?(?:not|never)| instead of| rather than| over) (?:with |bare |plain )?"
    rf"(?P<others>(?:{_NAME})(?:(?:,| or|/) ?(?:{_NAME})){{0,3}})",
)

_REPORT = Regex(r"\b(?:works|worked|fails|failed|breaks|happens)\b")
_MANAGER = "|".join(name for group in RIVALS for name in group)
_RIVALRY = Regex(  # in any language: "pnpm (not npm)", "pnpm statt npm"
    rf"\b({_MANAGER})\b[^.;]{{0,30}}?\b(?:not|never|no|não|pas|nicht|не|statt|вместо|en (?:vez|lugar) de|em vez de"
    rf"|au lieu de) `?({_MANAGER})\b(?! (?:is|was|does))|({_MANAGER}) ?(?:而不是|而非) ?({_MANAGER})",
)
_EXCLUSIVE = Regex(
    rf"{CLAUSE}(?:(?:always|only|you must) use|use only) `?(\w+)"
    r"|\buses? `?(\w+)`? (?:only|exclusively|for (?:all|every|dep|package))"
    r"|\b(?:project|repo|repository|we) uses? `?(pnpm|yarn|bun|poetry)\b",
)
PREFERENCES = {"preference": _PREFERENCE, "rivalry": _RIVALRY, "exclusive": _EXCLUSIVE}


def preferences(sentence: str) -> Bans:
    """ "Use X, not Y" bans Y. "Always use X" bans the package managers that X stands in for."""
    if _REPORT.search(sentence.partition(";")[0]):
        return
    if match := _PREFERENCE.search(sentence):
        wanted = match["wanted"].strip("`")
        has_program = not PROGRAMS.isdisjoint(re.findall(r"\w+", sentence[match.start() : match.start("others")]))
        is_order = match["order"] or re.match(r"(?i)(?:write|build|implement|do) ", sentence)
        for other in re.split(r", ?| or |/", match["others"]):
            name = other.strip("` .")
            is_code = is_order and ("`" in other or match.end() == len(sentence)) and name[:1].isalpha()
            is_rival = name.partition(" ")[0] in PROGRAMS and (match["order"] or has_program)
            if (is_code or is_rival) and not f"{wanted} ".startswith(name + " "):
                yield ban_on_using(name)
    elif match := _RIVALRY.search(sentence):
        wanted, other = filter(None, match.groups())
        if wanted != other:
            yield "use", (other.lower(),)
    elif match := _EXCLUSIVE.search(sentence):
        wanted = match[match.lastindex or 0].lower()
        yield from (("use", (other,)) for group in RIVALS if wanted in group for other in group if other != wanted)
