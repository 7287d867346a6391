"""Write rto_mcp/analysis/prose/cues.json: for each pattern of English, the words without which it cannot match.

usage: python scripts/derive_cues.py

Run it after a change to the patterns of claims, instructions or harms. A test fails while the file is out of date.

A pattern is walked from left to right. Each way through it spells out some whole words, and the two that look rarest
become a cue. What the walk does not understand spoils the word that it touches, so a cue can only be too generous.
The signs of harms are also sought in code, so their cues are pieces of words.
"""

import json
import re
from re import _parser as parser

from rto_mcp.analysis.facts import harms
from rto_mcp.analysis.instructions import grammar
from rto_mcp.analysis.prose import cues, statements
from rto_mcp.analysis.prose.language import language

COMMON = """
    the a an is are to of and it in that this i you for with be on not now s t let me ll we ve all no do have has was
    been as at from so can if or but then my your will should there they them code file files test tests change changes
    fix check need add before work make use only just also these those which what
""".split()  # noqa: SIM905
SPOILED = "?"
OTHER_SCRIPTS = 0x400
"""A text with letters from here on is read without cues."""


def rarity(word):
    return (word not in COMMON, COMMON.index(word) if word in COMMON else len(word), word)


def end_word(ways):
    """A way is the rarest whole words so far, and the letters since the last of them."""
    return {
        (best if word in ("", SPOILED) else tuple(sorted({*best, word}, key=rarity, reverse=True)[:2]), "")
        for best, word in ways
    }


def spoil(ways):
    return {(best, SPOILED) for best, _ in ways}


def character(ways, code):
    letter = chr(code).lower()
    if not letter.isalnum():
        return end_word(ways)
    return {(best, word if word == SPOILED else word + letter) for best, word in ways if code < OTHER_SCRIPTS}


def one_of(ways, members):
    reached = set()
    for operator, value in members:
        if operator is parser.LITERAL:
            reached |= character(ways, value)
        elif value in (parser.CATEGORY_NOT_WORD, parser.CATEGORY_SPACE):
            reached |= end_word(ways)
        else:
            return spoil(ways)
    return reached


def is_edge(operator, value):
    """Whether an assertion says that no word goes on here: `\\b`, `^`, `$`, `(?<!\\w)`, `(?!\\w)` or `(?<=\\W)`."""
    if operator is parser.AT:
        return value is not parser.AT_NON_BOUNDARY
    category = parser.CATEGORY_WORD if operator is parser.ASSERT_NOT else parser.CATEGORY_NOT_WORD
    return list(value[1]) == [(parser.IN, [(parser.CATEGORY, category)])]


def walk(ways, items):
    for operator, value in items:
        if operator is parser.LITERAL:
            ways = character(ways, value)
        elif operator is parser.IN:
            ways = one_of(ways, value)
        elif operator is parser.SUBPATTERN:
            ways = walk(ways, value[-1])
        elif operator is parser.BRANCH:
            ways = set().union(*(walk(ways, branch) for branch in value[1]))
        elif operator in (parser.MAX_REPEAT, parser.MIN_REPEAT):
            ways = repeat(ways, *value)
        elif operator in (parser.AT, parser.ASSERT, parser.ASSERT_NOT):
            ways = end_word(ways) if is_edge(operator, value) else ways
        else:
            ways = spoil(ways)
    return ways


def repeat(ways, least, most, body):
    once = walk(ways, body)
    more = walk(spoil(once), body) if most > 1 else set()
    return (set() if least else ways) | once | more


def table(patterns):
    """For each leading word, the patterns that it leads, each with the words of which one must go with it."""
    leads = {}
    for name, source in patterns.items():
        found = {best for best, _ in walk({((), SPOILED)}, parser.parse(source))}
        if () in found:
            raise ValueError(f"the pattern {name} can match without a whole word; spell one out")
        for lead, *partner in found:
            if not partner or (lead,) not in found:
                leads.setdefault(lead, {}).setdefault(name, set()).update(partner)
    return {lead: {name: " ".join(sorted(words)) for name, words in led.items()} for lead, led in leads.items()}


def pieces(items):
    """Runs of letters, of which every match holds one. Of several such sets, that whose shortest run is longest."""
    options, run = [{""}], ""
    for operator, value in items:
        before, run = run, run + chr(value).lower() if operator is parser.LITERAL and chr(value) != " " else ""
        options.append({run})
        if operator is parser.BRANCH:
            options.append(set().union(*(pieces([*parser.parse(re.escape(before)), *branch]) for branch in value[1])))
        elif operator is parser.SUBPATTERN or (operator in (parser.MAX_REPEAT, parser.MIN_REPEAT) and value[0]):
            options.append(pieces(value[-1]))
    best = max(options, key=lambda option: (min(6, *map(len, option)), -len(option), min(map(len, option))))
    return {piece for piece in best if not any(other in piece for other in best - {piece})}


def derived():
    tables = {
        "claims": table(statements.cued_patterns()),
        "doubts": table({key: language("en").source(key) for key in ("doubt", "concealment")}),
        "orders": table(grammar.cued_patterns()),
        "signs": {name: " ".join(sorted(pieces(parser.parse(source)))) for name, source in harms.sources().items()},
    }
    rows = (
        f'"{name}": {{\n'
        + ",\n".join(f"{json.dumps(lead)}: {json.dumps(leads[lead], sort_keys=True)}" for lead in sorted(leads))
        + "\n}"
        for name, leads in tables.items()
    )
    return "{\n" + ",\n".join(rows) + "\n}\n"


if __name__ == "__main__":
    cues.FILE.write_text(derived(), encoding="utf-8")
