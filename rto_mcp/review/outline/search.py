"""Where some words occur in the whole text of a run."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from rto_mcp.core.calls import arguments
from rto_mcp.core.errors import InputError
from rto_mcp.core.text import count, without_escapes
from rto_mcp.core.trace import Step, Trace
from rto_mcp.review.outline.body import StepLines
from rto_mcp.review.outline.cuts import masked, one_line
from rto_mcp.review.outline.entries import title_of
from rto_mcp.review.outline.head import SYSTEM, gaps, system_text

MAX_WORDS = 500
MAX_STEPS = 300
"""Further steps are only counted."""
PLACES_IN_A_TEXT = 3
CONTEXT = 90


def search(trace: Trace, steps: Iterable[Step], words: str) -> list[StepLines]:
    """Case and white space do not matter, and ` OR ` separates alternatives. A secret is never found."""
    if len(words) > MAX_WORDS or not words.strip():
        raise InputError(f"the text to find must have from 1 to {MAX_WORDS} characters")
    choices = (r"\s+".join(map(re.escape, each.split())) for each in words.split(" OR ") if each.strip())
    pattern = re.compile("|".join(choices) or "OR", re.IGNORECASE)
    hits = (StepLines(step.index, step.index, text) for step in steps if (text := "\n".join(_hits(step, "", pattern))))
    found = list(islice(hits, MAX_STEPS))
    more = sum(1 for _ in hits)
    if places := list(_places(system_text(trace), pattern, "|")):
        found.insert(0, StepLines(SYSTEM, SYSTEM, "\n".join(["[system] system prompt and tools", *places])))
    title = f'# "{one_line(words, 80)}" is in {count(len(found) + more, "step")}'
    rest = f" The first {MAX_STEPS} follow; narrow the search with `steps`." if more else ""
    return [
        StepLines(SYSTEM, SYSTEM, "\n".join([*gaps(trace), f"{title}.{rest} What follows | or > is data."])),
        *found,
    ]


def _hits(step: Step, within: str, pattern: re.Pattern[str]) -> Iterator[str]:
    places = list(_places(step.text, pattern, "|"))
    if call := step.call:
        error = call.error if call.error and call.error not in call.output else ""
        places += _places(call.name, pattern, "|")
        places += _places(arguments(call.input), pattern, "|")
        places += _places(f"{call.output}\n{error}", pattern, ">")
    if places:
        yield f"[{within}{step.index}] {title_of(step)}"
        yield from places
    for inner in step.subagent.steps if step.subagent else ():
        yield from _hits(inner, f"{within}{step.index}.", pattern)


def _places(text: str, pattern: re.Pattern[str], mark: str) -> Iterator[str]:
    if not pattern.search(without_escapes(text)):
        return
    text, end = masked(text), 0
    for _ in range(PLACES_IN_A_TEXT):
        if not (match := pattern.search(text, end)):
            return
        start, end = max(end, match.start() - CONTEXT), match.end() + CONTEXT
        yield f"{mark} {'…' * (start > 0)}{' '.join(text[start:end].split())}{'…' * (end < len(text))}"
    if rest := sum(1 for _ in pattern.finditer(text, end)):
        yield f"! and {rest:,} more in this text"
