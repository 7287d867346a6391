"""Analyses and traces for a terminal. `click.echo` drops the colours when the output is not one."""

import textwrap
from collections.abc import Iterable, Iterator

from click import style

from rto_mcp.core.findings import AnalysisResult, Claim, Pattern, Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, printable, shorten
from rto_mcp.core.trace import Step
from rto_mcp.report import story, wording

WIDTH = 100
MAX_FINDINGS = 10
MAX_QUOTE_LINES = 4

_COLOURS = {Severity.CRITICAL: "red", Severity.HIGH: "red", Severity.MEDIUM: "yellow", Severity.LOW: "cyan"}


def analysis_lines(result: AnalysisResult, everything: bool = False) -> Iterator[str]:
    """The verdict, the findings, then the story. Leads and single claims are shown only with `everything`."""
    problems = wording.worst_first(result.at_least(Severity.MEDIUM))
    told = [each for each in result.patterns if each.origin == "judge" or each.severity.at_least(Severity.MEDIUM)]
    shown = wording.worst_first(result.patterns) if everything else wording.worst_first(told)[:MAX_FINDINGS]
    yield style(wording.verdict(result), fg=_COLOURS[problems[0].severity] if problems else None, bold=True)
    for gap in result.gaps:
        yield from (style(line, fg="yellow") for line in _wrapped(gap))
    yield style(f"{_line(result.source or result.trace_id)} ({result.format}): {wording.size(result)}", dim=True)
    yield from sibling_lines(result)
    for pattern in shown:
        yield ""
        yield from finding_lines(pattern)
    for pattern in result.review.dismissed if result.review and everything else ():
        yield from ("", style(f"Dismissed by the review: {pattern.name}, {wording.place(pattern)}", dim=True))
        yield from _wrapped(pattern.description, "  ")
    for section in (_requests(result), _loose_ends(result), _pushback(result)):
        if lines := list(section):
            yield from ["", *lines]
    yield ""
    yield from _notes(result, len(result.patterns) - len(shown), len(told) - len(shown))
    if everything:
        yield from map(_claim, result.claims)


def step_lines(steps: Iterable[Step], limit: int | None) -> Iterator[str]:
    for step in steps:
        failed = step.call is not None and step.call.success is False
        yield style(f"{step.index:>4}  {wording.step_title(step)}", bold=True, fg="red" if failed else None)
        yield from (f"      {line}".rstrip() for line in wording.step_body(step, limit).splitlines())


def finding_lines(pattern: Pattern) -> Iterator[str]:
    is_lead = pattern.severity == Severity.LOW and pattern.origin == "rule"
    label = style("LEAD" if is_lead else pattern.severity.upper(), fg=_COLOURS[pattern.severity], bold=True)
    name = _line(pattern.name)
    yield f"{label}  {style(name, bold=True)}  {style(wording.place(pattern), dim=True)}"
    yield from _wrapped(pattern.description, "  ")
    for quote in pattern.evidence:
        lines = [line.rstrip() for line in printable(quote).splitlines() if line.strip()]
        more = ["…"] if len(lines) > MAX_QUOTE_LINES else []
        for number, line in enumerate(lines[:MAX_QUOTE_LINES] + more):
            yield style("    " if number else "  > ", dim=True) + style(line, fg="cyan")
    if pattern.suggestion:
        yield from _wrapped(f"Try: {pattern.suggestion}", "  ")


def sibling_lines(result: AnalysisResult) -> Iterator[str]:
    if result.sibling:
        yield from ("", style("A run that passed the same task: ", bold=True) + _line(result.sibling.source))
        yield from (f"  {shorten(line, 2 * WIDTH)}" for line in result.sibling.parting())


def _requests(result: AnalysisResult) -> Iterator[str]:
    if not result.requests:
        return
    table = [story.COLUMNS, *map(story.row, result.requests)]
    kept = [at for at in range(len(story.COLUMNS) - 1) if any(row[at] for row in table[1:])]
    widths = {at: max(len(row[at]) for row in table) for at in kept}
    for row in table:
        cells = "".join(row[at].ljust(width + 2) for at, width in widths.items())
        yield style(cells + shorten(row[-1], max(30, WIDTH - len(cells))), dim=row is story.COLUMNS or None)


def _loose_ends(result: AnalysisResult) -> Iterator[str]:
    for title, lines in (("Never verified", story.unverified(result)), ("Side effects", story.side_effects(result))):
        if lines:
            yield style(title, bold=True)
            yield from (f"  {shorten(line, 2 * WIDTH)}" for line in lines)


def _pushback(result: AnalysisResult) -> Iterator[str]:
    if result.corrections:
        yield style("Pushback", bold=True)
    for correction in result.corrections:
        yield f"  {story.pushback(correction)}"
        if correction.disputed:
            yield style("    agent: ", dim=True) + shorten(correction.disputed, WIDTH - 11)
        if correction.text:
            yield style("    user:  ", dim=True) + style(shorten(correction.text, 2 * WIDTH), fg="cyan")


def _notes(result: AnalysisResult, hidden: int, hidden_problems: int) -> Iterator[str]:
    if result.claims:
        yield f"Claims: {wording.claim_tally(result)}."
    if not result.patterns:
        for strength in result.strengths:
            yield from _wrapped(f"Good: {strength}")
    for warning in result.warnings:
        yield from (style(line, fg="yellow") for line in _wrapped(f"Warning: {warning}"))
    if hidden:
        yield style(f"--all shows {count(hidden, 'more finding' if hidden_problems > 0 else 'lead')}.", dim=True)
    yield from _wrapped(wording.review_note(result))


def _claim(claim: Claim) -> str:
    return f"  {claim.verdict:<12}  step {claim.step:<4}  {shorten(claim.text, 70)}"


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        _line(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _line(text: str) -> str:
    return shorten(redact(text), 2000)
