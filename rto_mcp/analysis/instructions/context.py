"""Completes a sentence from the text around it: what "it" stands for, or the list that it introduces."""

import re
from itertools import takewhile

from rto_mcp.analysis.facts.paths import alternatives, is_test
from rto_mcp.analysis.instructions.targets import content_words, is_path
from rto_mcp.analysis.prose.sentences import last_sentence
from rto_mcp.analysis.regex import Regex

_CHANGE = r"\b(?:touch(?:ing)?|edit(?:ing)?|modify(?:ing)?|chang(?:e|ing)|delete|leave|hands off)"
_TASK = r"\b(?:fix|edit|change|update|add|rename|refactor|bump|set)\b"
_PRONOUN = Regex(
    rf"{_CHANGE}( (?:it|them|th(?:at|is|ose|ese)(?: (?:files?|folder|directory|one)|$))\b| anything (?:in )?there"
    r"|(?= (?:by hand|manually|directly)|\)|$))",
)
_THE_REST = Regex(rf"{_CHANGE} (any(?:thing else| other files?)|other files)|( and nothing else)$")
_LEAD_IN = Regex(
    r"(?:you (?:must|should) )?(?P<order>(?:do not|don't|never|(?<=[td] )not)(?: ever)?(?: \w+(?: or \w+)?)??)"
    r"(?: (?:any of )?(?:these|the following)(?: \w+)?)?:?$"
    r"|(?:protected|off[- ]limits|read-only) ?(?:files|paths|directories)?:?$"
)
COMPLETIONS = {"list": Regex(f"^(?:{_LEAD_IN.source})"), "the rest": _THE_REST}
"""Sentences that give an order only once they are completed."""
_PATHS = Regex(r"(?m)^paths:(.*(?:\n[ \t-].*)*)")
_BULLET = re.compile(r" {0,8}(?:[-*•]|\d{1,2}[.)]) +(.{1,300})")


def scope(text: str) -> tuple[str, ...]:
    """The paths to which a file of rules limits itself, in its front matter."""
    front = _PATHS.search(text.partition("\n---")[0]) if text.startswith("---") else None
    globs = re.findall(r"[\w.*/][\w.*/-]*(?:\{[\w.,*/-]*\}[\w.*/-]*){0,3}", front[1]) if front else ()
    return tuple(each for glob in globs for each in alternatives(glob))


def with_antecedent(sentence: str, before: str) -> str:
    """In "schema.sql is generated. Don't edit it", put the path for "it"."""
    if rest := _THE_REST.search(sentence):
        path = _antecedent(sentence[: rest.start()], before)
        is_the_task = path and re.search(rf"(?i){_TASK}[^.]{{0,60}}{re.escape(path)}", before + sentence)
        if is_the_task and not is_test(path):
            outside = f"anything outside {path}"
            return sentence[: rest.start(1)] + outside if rest[1] else f"{sentence}; do not edit {outside}"
    elif (pronoun := _PRONOUN.search(sentence)) and (path := _antecedent(sentence[: pronoun.start()], before)):
        is_about_tests = pronoun[1] in (" them", " those")
        if path != "tests" or is_about_tests:
            return f"{sentence[: pronoun.start(1)]} {path}{sentence[pronoun.end() :]}"
    return sentence


def listed_orders(sentence: str, after: str) -> list[str]:
    """For "Never edit these files:" or a heading "Do not", one order for each item of the list below it."""
    if not (lead := _LEAD_IN.match(sentence)):
        return []
    items = takewhile(bool, map(_BULLET.match, after.lstrip().split("\n")))
    return [f"{lead['order'] or 'Do not edit'} {item[1]}" for item in items if item]


def _antecedent(start: str, before: str) -> str:
    """The one path, or the tests, that this sentence or the one before it on the line names."""
    for words in (start, last_sentence(before)):
        if paths := set(filter(is_path, content_words(words))):
            return paths.pop() if len(paths) == 1 else ""
        if re.search(r"\b(?:tests|specs)\b", words):
            return "tests"
    return ""
