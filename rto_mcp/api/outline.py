"""Read one run: its outline, some of its steps, or the places where some words occur."""

from collections.abc import Iterable

from rto_mcp.api import sources
from rto_mcp.api.analyze import Terms, analyze_loaded, analyze_source, each_run
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.core.access import Access
from rto_mcp.core.selection import Selection
from rto_mcp.core.trace import Step, Trace
from rto_mcp.review.outline import SYSTEM, Outline, StepLines, search, system_text


def outline_source(
    source: str, steps: str = "", access: Access | None = None, outcomes: Outcomes | None = None
) -> Outline:
    """The outline of a run with its findings and its stored review. `steps` is a list such as `3,7,20-25`."""
    selection, access = Selection.parse(steps) if steps else None, access or Access()
    outcomes, is_large = outcomes or Outcomes(access=access), sources.large_session(source, access)
    known = sources.only(analyze_source(source, access, outcomes=outcomes), source) if is_large else None

    def outline(trace: Trace, stream: Iterable[Step]) -> Outline:
        result = known or analyze_loaded(trace, access, outcomes=None if selection else outcomes)
        if selection:
            selection.check(result.stats.steps)
        return Outline(trace, result, stream, selection, Terms.of(trace, access).instructions)

    return sources.only(each_run(source, access, outline), source)


def find_in_source(source: str, words: str, steps: str = "", access: Access | None = None) -> list[StepLines]:
    """The places where the words occur, among all steps or those of a list."""
    selection = Selection.parse(steps) if steps else None

    def find(trace: Trace, stream: Iterable[Step]) -> list[StepLines]:
        return search(trace, (step for step in stream if not selection or step in selection), words)

    return sources.only(each_run(source, access or Access(), find), source)


def listed_steps(source: str, steps: str, access: Access | None = None) -> list[Step]:
    """The steps of a list. For `system`, the system prompt and the tools come first, as step -1."""
    selection = Selection.parse(steps)
    trace, picked = sources.pick_steps(source, selection, access)
    if selection.system and (text := system_text(trace)):
        picked.insert(0, Step(kind="marker", marker="instructions", index=SYSTEM, text=text))
    return picked
