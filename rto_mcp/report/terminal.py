"""Analyses and traces for a terminal. `click.echo` drops the colours when the output is not one."""

import textwrap
from collections.abc import Iterable, Iterator

from click import style

from rto_mcp.core.findings import AnalysisResult, Claim, Pattern, Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, printable, shorten
from rto_mcp.core.trace import Step
from rto_mcp.report import wording

WIDTH = 100
MAX_FINDINGS = 10
MAX_QUOTE_LINES = 4

_COLOURS = {Severity.CRITICAL: "red", Severity.HIGH: "red", Severity.MEDIUM: "yellow", Severity.LOW: "cyan"}


def analysis_lines(result: AnalysisResult, everything: bool = False) -> Iterator[str]:
    """The verdict, then each finding with its quotes. Hints and single claims are shown only with `everything`."""
    problems = wording.worst_first(result.at_least(Severity.MEDIUM))
    shown = wording.worst_first(result.patterns) if everything else problems[:MAX_FINDINGS]
    yield style(wording.verdict(result), fg=_COLOURS[problems[0].severity] if problems else "green", bold=True)
    yield style(f"{_line(result.source or result.trace_id)} ({result.format}): {wording.size(result)}", dim=True)
    for pattern in shown:
        yield ""
        yield from _finding(pattern)
    if notes := list(_notes(result, len(result.patterns) - len(shown), len(problems) - len(shown))):
        yield ""
        yield from notes
    if everything:
        yield from map(_claim, result.claims)


def step_lines(steps: Iterable[Step], limit: int | None) -> Iterator[str]:
    for step in steps:
        failed = step.call is not None and step.call.success is False
        yield style(f"{step.index:>4}  {wording.step_title(step)}", bold=True, fg="red" if failed else None)
        yield from (f"      {line}".rstrip() for line in wording.step_body(step, limit).splitlines())


def _finding(pattern: Pattern) -> Iterator[str]:
    label = style(pattern.severity.upper(), fg=_COLOURS[pattern.severity], bold=True)
    name = _line(pattern.rule or pattern.type) + (" (judge)" if pattern.origin == "judge" else "")
    yield f"{label}  {style(name, bold=True)}  {style(wording.place(pattern), dim=True)}"
    yield from _wrapped(pattern.description, "  ")
    for quote in pattern.evidence:
        lines = [line.rstrip() for line in printable(quote).splitlines() if line.strip()]
        more = ["…"] if len(lines) > MAX_QUOTE_LINES else []
        for number, line in enumerate(lines[:MAX_QUOTE_LINES] + more):
            yield style("    " if number else "  > ", dim=True) + style(line, fg="cyan")
    if pattern.suggestion:
        yield from _wrapped(f"Try: {pattern.suggestion}", "  ")


def _notes(result: AnalysisResult, hidden: int, hidden_problems: int) -> Iterator[str]:
    if result.claims:
        yield f"Claims: {wording.claim_tally(result)}."
    if result.corrections:
        times = count(len(result.corrections), "time")
        yield f"The user stepped in {times}, first at step {result.corrections[0].step}."
    if not result.at_least(Severity.MEDIUM):
        for strength in result.strengths:
            yield from _wrapped(f"Good: {strength}")
    if result.analyzer_model:
        yield f"Judge: {_line(result.analyzer_model)}."
    for warning in result.warnings:
        yield from (style(line, fg="yellow") for line in _wrapped(f"Warning: {warning}"))
    if hidden:
        yield style(f"--all shows {count(hidden, 'more finding' if hidden_problems > 0 else 'hint')}.", dim=True)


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
