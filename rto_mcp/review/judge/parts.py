"""What the judge reads in each call: a whole run, one request, or the windows of a long run and then all of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rto_mcp.core.trace import Step
from rto_mcp.review.dossier import Dossier
from rto_mcp.review.outline import Outline, Window


@dataclass(frozen=True)
class RunPart:
    kind: Literal["whole", "request", "window", "last pass"]
    text: str
    steps: range
    """Those that count as read once it is answered."""


def of_run(dossier: Dossier, unread: Sequence[range], size: int) -> Iterator[RunPart]:
    """Each has at most `size` bytes. The last pass is made when it is asked for, so it shows what the windows gave.

    The last step counts as read only with the last pass, so a review that was stopped before it is taken up there.
    """
    every = range(len(dossier.trace.steps))
    if not unread:
        return
    windows = _outline(dossier).windows(size)
    if len(windows) == 1:
        yield RunPart("whole", windows[0].text, every)
        return
    for part in _dealt("window", windows, every[:-1] or every):
        if any(part.steps.start < stretch.stop and stretch.start < part.steps.stop for stretch in unread):
            yield part
    yield RunPart("last pass", _outline(dossier).within(size), every)


def of_request(dossier: Dossier, steps: range, size: int) -> Iterator[RunPart]:
    """Of what came before, only the user's words and the standing instructions are shown."""
    told = [step for step in dossier.trace.steps[: steps.start] if step.kind == "user" or step.marker == "instructions"]
    windows = _outline(dossier, [*told, *dossier.trace.steps[steps.start : steps.stop]]).windows(size)
    return _dealt("request", [each for each in windows[:-1] if each.steps.stop > steps.start] + windows[-1:], steps)


def _dealt(kind: Literal["request", "window"], windows: Sequence[Window], steps: range) -> Iterator[RunPart]:
    """Deals out all the steps, also those that an outline does not show. One that is split goes to its last window."""
    starts = [min(max(window.steps.start, steps.start), steps[-1]) for window in windows[1:]]
    for window, start, stop in zip(windows, [steps.start, *starts], [*starts, steps.stop], strict=True):
        yield RunPart(kind, window.text, range(start, max(stop, start + 1)))


def _outline(dossier: Dossier, steps: list[Step] | None = None) -> Outline:
    return Outline(dossier.trace, dossier.result(), steps, instructions=dossier.instructions)
