"""A rewrite given as edits: each replaces one passage of the prompt, or adds to its end."""

import re
from collections.abc import Sequence

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import shorten
from rto_mcp.optimize.results import PromptDiff


def edited(prompt: str, edits: Sequence[PromptDiff]) -> str:
    """Every passage is looked for in the prompt as it was given, so one edit never alters another's words."""
    places = sorted((*_place(prompt, edit.original), edit.optimized) for edit in edits if edit.original.strip())
    pieces, reached = [], 0
    for start, end, new in places:
        if start < reached:
            raise InputError(f"two edits change the passage {shorten(prompt[start:end], 80)!r}")
        pieces += [prompt[reached:start], new.strip()]
        reached = end
    added = "\n".join(edit.optimized.strip() for edit in edits if not edit.original.strip())
    return with_addition("".join([*pieces, prompt[reached:]]), added)


def with_addition(prompt: str, added: str) -> str:
    return f"{prompt.rstrip()}\n\n{added}".strip()


def _place(prompt: str, passage: str) -> tuple[int, int]:
    """A model rarely copies line breaks and indentation exactly, so any space matches any other."""
    found = list(re.finditer(r"\s+".join(map(re.escape, passage.split())), prompt))
    if len(found) != 1:
        problem = f"stands {len(found)} times in the prompt; quote more of it" if found else "is not in the prompt"
        raise InputError(f"the passage {shorten(passage, 80)!r} {problem}")
    return found[0].span()
