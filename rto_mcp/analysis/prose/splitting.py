"""Finding the few sentences of a long text that are worth reading."""

import re
from collections.abc import Iterable, Iterator

from rto_mcp.analysis.regex import holds

MAX_TEXT = 200_000
MAX_SENTENCE = 500

_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\*{0,2} +|(?<=[。！？])")


def sentences(text: str) -> Iterator[str]:
    """Each sentence exactly as written. Quoted lines and run-on text are left out."""
    for line in text.split("\n"):
        if not line.lstrip().startswith(">"):
            yield from (part.strip() for part in _END.split(line) if part.strip() and len(part) <= MAX_SENTENCE)


def sentences_with(text: str, cues: Iterable[str]) -> Iterator[str]:
    """The sentences outside code blocks that hold one of the lower-case cues, in order."""
    text = without_code(text[:MAX_TEXT])
    lower = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    lines: dict[int, set[str]] = {}
    for cue in [cue for cue in cues if cue in lower]:
        at = lower.find(cue)
        while at >= 0:
            lines.setdefault(lower.rfind("\n", 0, at) + 1, set()).add(cue)
            end = lower.find("\n", at)
            at = lower.find(cue, end) if end >= 0 else -1
    for start, held in sorted(lines.items()):
        end = text.find("\n", start)
        for sentence in sentences(text[start : end if end >= 0 else None]):
            if holds(sentence.lower(), held):
                yield sentence


def without_code(text: str) -> str:
    return "\n".join(text.split("```")[::2]) if "```" in text else text
