"""The page of an optimisation."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal

from rto_mcp.optimize.results import STOPS, LoopResult
from rto_mcp.report.html.page import masked, render
from rto_mcp.report.optimization import replay_lines

MAX_WORDS = 4000
"""Longer prompts are compared line by line."""

Piece = tuple[Literal["span", "del", "ins"], str]

_VERDICTS = {
    "improved": "The new prompt is better",
    "worse": "The rewrite is worse: keep the original",
    "inconclusive": "No improvement was proven: keep the original",
}


def optimization_page(result: LoopResult) -> str:
    rival = result.nominee or result.best_prompt or result.final_prompt
    return render(
        "optimization.html",
        result=result,
        verdict=_VERDICTS[result.verdict],
        stopped=STOPS[result.stop_reason] if result.stop_reason else "",
        rival=rival,
        replayed=[*replay_lines(result.proof.replayed)] if result.proof and result.proof.replayed else [],
        pieces=list(_difference(result.initial_prompt, rival)) if rival and rival != result.initial_prompt else [],
    )


def _difference(before: str, after: str) -> Iterator[Piece]:
    """Secrets are masked first: a key that is split between pieces would no longer be recognised."""
    before, after = masked(before), masked(after)
    unit = r"\S+ ?|\s" if len(before.split()) + len(after.split()) <= MAX_WORDS else r".+\n?|\n"
    old, new = re.findall(unit, before), re.findall(unit, after)
    matcher = SequenceMatcher(None, [each.strip(" ") for each in old], [each.strip(" ") for each in new])
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if change in ("replace", "delete"):
            yield "del", "".join(old[old_start:old_end])
        if change != "delete":
            yield "span" if change == "equal" else "ins", "".join(new[new_start:new_end])
