"""Whether a project's standing instructions already give a piece of advice."""

import re
from collections.abc import Iterable, Iterator

from rto_mcp.core.text import printable
from rto_mcp.history.digest import Incident
from rto_mcp.history.events import excerpt
from rto_mcp.history.phrases import stems

MAX_LINE = 2000


def already_written(incident: Incident, instructions: Iterable[str]) -> str:
    """The line that says it, or nothing."""
    said = set(stems(incident.advice)) if incident.phrase else set()
    for line in _lines(map(printable, instructions)):
        plain = _plain(line)
        rest = plain.replace(_plain(incident.unless), " ") if incident.unless else plain
        if (
            _plain(incident.advice).rstrip(".") in plain
            or any(all(_holds(rest, _plain(phrase)) for phrase in cue) for cue in incident.cues)
            or (said and len(said.intersection(stems(line))) >= max(2, 0.66 * len(said)))
        ):
            return excerpt(line.strip(" \t-*"), 300)
    return ""


def _lines(instructions: Iterable[str]) -> Iterator[str]:
    """Each line, joined with any that continue it."""
    for text in instructions:
        yield from (line[:MAX_LINE] for line in re.sub(r"(?<=[\w,])\n {0,8}(?=[a-z`(])(?!```)", " ", text).splitlines())


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[`*“”\"]", "", text.lower().replace("’", "'")).split())


def _holds(line: str, phrase: str) -> bool:
    """As whole words: `npm test` is in neither `pnpm test` nor `npm test:unit`."""
    return phrase in line and re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-]|:\w)", line) is not None
