"""When two things that people typed say the same."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rto_mcp.core.redaction import MASK, redact_part

_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|\w(?:[\w./-]{0,60}\w)?")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_HERE = re.compile(r"\b(?:this|our) (?:project|repo|repository|codebase)\b")
_EMPTY = frozenset(
    """
    about actually again ahead all already also always am an and another any anything are as at back be because been
    before being both but by can continue could did didn do does doesn doing don done else every for from get go going
    good got great had has have here hmm how if in instead into is isn it its just keep know let like ll look looks make
    maybe me mean more must my need never next no nope not now of oh ok okay on once one only or other our out please
    proceed re really remember right said same say see should so some something sorry still stop sure tell than thank
    thanks that the their them then there these they thing think this those time times to told too try up us use used
    uses using ve very wait want was way we well were what when where which why will with work works would wrong yeah
    yep yes yet you your
    """.split()  # noqa: SIM905
)


def stems(text: str) -> list[str]:
    """The words that carry a sentence's meaning, without their endings, each once and in alphabetical order."""
    words = (
        word
        for word in _WORD.findall(_HERE.sub("", redact_part(text, 0, 4000).replace(MASK, " ").lower()))
        if len(word) > 1 and word not in _EMPTY
    )
    return sorted({_ENDING.sub("", word) for word in words if not word.isdigit()})


def alike(first: set[str], second: set[str]) -> bool:
    return bool(first) and 2 * len(first & second) / (len(first) + len(second)) >= 0.55


def repeats(line: str, other: str) -> bool:
    """Like words, and no command or file that the other does not name."""
    named, known = (set(re.findall(r"`[^`]+`", text)) for text in (line, other))
    return named <= known and alike(set(stems(line)), set(stems(other)))


def merge(phrases: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pair each phrase with the first one that is like it, where there is one. A phrase is stems, joined by spaces."""
    leaders: dict[str, list[str]] = defaultdict(list)
    for phrase in phrases:
        words = phrase.split()
        candidates = dict.fromkeys(leader for word in words for leader in leaders[word][:50])
        if leader := next((other for other in candidates if alike(set(words), set(other.split()))), None):
            yield phrase, leader
        else:
            for word in words:
                leaders[word].append(phrase)
