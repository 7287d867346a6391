"""Entries as lines, at a given detail, with each finding under the step at which it is complete."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.review.outline.cuts import one_line
from rto_mcp.review.outline.entries import UNFOLDED, OutlineEntry

Notes = Mapping[int, Sequence[str]]


@dataclass(frozen=True, slots=True)
class StepLines:
    """The lines about one step, or about several that share a line."""

    step: int
    last_step: int
    text: str
    is_heading: bool = False


def notes_of(result: AnalysisResult) -> Notes:
    notes = defaultdict(list)
    for pattern in result.patterns:
        notes[max(pattern.steps, default=0)].append(finding_line(pattern))
    for correction in result.corrections:
        if correction.kind == "correction" and not any(correction.step in each.steps for each in result.patterns):
            about = "" if correction.disputed_step is None else f" against step {correction.disputed_step}"
            notes[correction.step].append(f"! lead: is this pushback{about}? What caused it?")
    return dict(notes)


def focus_of(result: AnalysisResult) -> set[int]:
    """The steps on which a finding, a claim or the user's pushback rests."""
    return {
        *(step for pattern in result.patterns for step in (*pattern.steps[:2], *pattern.steps[-2:])),
        *(claim.step for claim in result.claims),
        *(each.disputed_step for each in result.corrections if each.disputed_step is not None),
    }


def finding_line(pattern: Pattern) -> str:
    if pattern.origin == "judge":
        kind = f"earlier review, {pattern.severity} {pattern.type}"
    else:
        kind = f"{f'finding, {pattern.severity}' if pattern.severity.at_least(Severity.MEDIUM) else 'lead'}"
    steps = ", ".join(map(str, pattern.steps[:8]))
    return f"! {kind} (id {pattern.id}; steps {steps}): {one_line(pattern.description, 300)}"


def blocks(entries: Iterable[OutlineEntry], notes: Notes, detail: float) -> Iterator[StepLines]:
    def is_folded(entry: OutlineEntry) -> bool:
        return bool(entry.fold) and detail < UNFOLDED and entry.step not in notes

    visible = (entry for entry in entries if entry.step in notes or not _is_blank(entry, detail))
    for folded, group in groupby(visible, is_folded):
        if folded:
            yield _fold(list(group), detail)
            continue
        for entry in group:
            lines = [*_lines(entry, detail), *notes.get(entry.step, ())]
            yield StepLines(entry.step, entry.step, "\n".join(lines), entry.is_heading)


def _is_blank(entry: OutlineEntry, detail: float) -> bool:
    """A thought that has no room."""
    return entry.is_routine and len(entry.passages) == 1 and not entry.passages[0].lines(entry.detail(detail), "")


def _lines(entry: OutlineEntry, detail: float) -> Iterator[str]:
    title = f"{'## ' * entry.is_heading}[{entry.label}] {entry.title}"
    marked = [
        (each.mark, line) for each in entry.passages for line in each.lines(entry.detail(detail), str(entry.step))
    ]
    if marked and marked[0][0] == "|" and not entry.is_heading:
        title += f": {marked.pop(0)[1]}"
    yield title
    yield from (f"{mark} {line}" for mark, line in marked)
    for block in blocks(entry.inner, {}, detail):
        yield block.text


def _fold(entries: list[OutlineEntry], detail: float) -> StepLines:
    first, last = entries[0], entries[-1]
    subjects = list(dict.fromkeys(entry.fold for entry in entries))
    shown = 3 + int(detail * 12)
    more = f" · and {len(subjects) - shown} more" if len(subjects) > shown else ""
    label = first.label if first is last else f"{first.label}-{last.label}"
    return StepLines(first.step, last.step, f"[{label}] looked at: {' · '.join(subjects[:shown])}{more}")
