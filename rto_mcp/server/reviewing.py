"""What `analyze_trace` answers to a reader: the outline, the places where words occur, a review's receipt."""

from collections.abc import Mapping
from typing import Any

from rto_mcp.api.analyze.reviews import remove_review, submit_review
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.api.outline import find_in_source, outline_source
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.selection import OPEN_END, Selection
from rto_mcp.report import wording
from rto_mcp.review.outline import StepLines
from rto_mcp.server.pages import PAGE_BYTES, TEXT_BYTES, Cursor, fitted, text_page

HAND_IN = """\
# End of the run
To read more, call analyze_trace with the same `source` and view="outline", steps="3,7,20-25" (all in one call), or \
find="words".
Then hand in the review: the same `source`, steps="0-{last}" (what you read), and `findings` with `critical_step`, or \
sound=true."""


def text(asked: Cursor, access: Access, limit: int = TEXT_BYTES) -> str:
    if asked.find:
        return text_page(find_in_source(asked.source, asked.find, asked.steps, access), asked, limit)
    outline = outline_source(asked.source, asked.steps, access, Outcomes.of(asked.outcomes, access))
    asked.detail = asked.detail or outline.usual_detail()
    last = outline.last_step
    ending = [] if asked.steps else [StepLines(last, last, HAND_IN.format(last=last))]
    return text_page([*outline.for_reader(asked.detail), *ending], asked, limit)


def receipt(asked: Cursor, review: Mapping[str, Any], action: str, access: Access) -> dict[str, Any]:
    """Store a review, or take it back. `asked.steps` is the range that the reader went over."""
    if action == "remove":
        if review:
            raise InputError(f'review: "remove" takes no {next(iter(review))}; use "replace". Nothing was changed.')
        return {"source": asked.source, "removed": remove_review(asked.source, access)}
    given = submit_review(asked.source, {**review, **_read(asked.steps)}, access, replace=action == "replace")
    data = {
        "source": asked.source,
        "receipt": given.lines(),
        "verdict": wording.verdict(given.result),
        "reviewed": given.result.reviewed,
        "critical_step": given.result.critical_step,
        "kept": [each.model_dump(mode="json", include={"id", "severity", "steps"}) for each in given.kept],
    }
    return fitted(data, PAGE_BYTES)


def _read(steps: str) -> dict[str, int | None]:
    if not steps:
        return {}
    selection = Selection.parse(steps)
    if len(selection.ranges) != 1 or selection.user:
        raise InputError("steps: with a review, give the one range that you read, such as 0-120. Nothing was stored.")
    [read] = selection.ranges
    return {"first_step": read.start, "last_step": None if read.stop > OPEN_END else read.stop - 1}
