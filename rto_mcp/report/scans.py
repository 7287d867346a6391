"""A scan for a terminal, and the sentences that its HTML page shares."""

import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from click import style

from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, printable, shorten
from rto_mcp.history.lessons import Change, Evidence, Lesson, Rate
from rto_mcp.history.projects import name_of
from rto_mcp.history.summary import ScanScope, Summary
from rto_mcp.report.outcomes import results_lines

WIDTH = 100
MAX_RULES = MAX_FAILURES = 10
MAX_TO_REVIEW = 3


def headline(summary: Summary) -> str:
    lessons = count(len(summary.lessons), "lesson") if summary.lessons else "No lessons"
    return f"{lessons} from {count(summary.sessions, 'session')}"


def coverage(summary: Summary) -> str:
    parts = [f"{count(summary.files, 'file')} ({summary.files_read:,} new or changed)"]
    if copies := summary.traces - summary.sessions:
        parts.append(f"{count(copies, 'copy or subagent file', 'copies or subagent files')} counted once")
    if summary.with_gaps:
        parts.append(f"{summary.with_gaps:,} read only in part")
    if summary.files_failed:
        parts.append(f"{summary.files_failed:,} unreadable")
    return ", ".join(parts)


def filtered(summary: Summary) -> str:
    """Nothing, if the scan had no filter."""
    given = summary.scope.filters.model_dump(mode="json", exclude_defaults=True)
    flags = " ".join(f"--{name} {shlex.quote(value)}" for name, value in given.items())
    return flags and f"Filtered by {flags}, which left out {count(summary.scope.left_out, 'run')}."


def amount(number: float) -> str:
    """`950`, `12.3k`, `4.1M`."""
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e4, "k")):
        if number >= size:
            return f"{number / (1e3 if letter == 'k' else size):.1f}{letter}"
    return f"{number:,.0f}"


def money(dollars: float | None) -> str:
    return "cost unknown" if dollars is None else "under $0.01" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def rate(value: Rate, unit: str) -> str:
    return f"{value.incidents:,} of {count(value.opportunities, unit)}"


def times(number: int) -> str:
    return "once" if number == 1 else count(number, "time")


def cost(lesson: Lesson) -> str:
    """How often it happened, and what that took."""
    if not lesson.sessions:
        return ""
    often = rate(lesson.rate, lesson.unit)
    often = count(lesson.sessions, "session") if lesson.kind == "review" else often  # not every session was read
    parts = [often if lesson.unit == "session" else f"{count(lesson.sessions, 'session')}, {often}"]
    if lesson.corrections:
        parts.append(f"you stepped in {times(lesson.corrections)}")
    waste = [f"{lesson.rework_seconds / 60:.0f} min"] if lesson.rework_seconds >= 60 else []
    if lesson.wasted_steps:
        waste += [count(lesson.wasted_steps, "step"), f"{amount(lesson.wasted_tokens)} tokens"]
    if waste or lesson.wasted_dollars:
        parts.append(f"wasted {', '.join([*waste, money(lesson.wasted_dollars)])}")
    return "; ".join(parts)


def change(value: Change, unit: str) -> str:
    text = f"{value.verdict.capitalize()}: {rate(value.before, unit)} before, {rate(value.after, unit)} after"
    if value.interval is None or value.difference is None:
        return f"{text}; too few sessions on one side."
    low, high = value.interval
    return f"{text} ({100 * value.difference:+.0f} points, 95% interval {100 * low:+.0f} to {100 * high:+.0f})."


def show_command(evidence: Evidence) -> str:
    return f"rto show {shlex.quote(evidence.source)} --steps {evidence.step}"


def page_command(source: str, outcome_files: Sequence[str] = ()) -> str:
    return f"rto analyze {shlex.quote(source)}{_repeated('--outcomes', outcome_files)} -o run.html"


def accept_command(lesson: Lesson, scope: ScanScope) -> str:
    """Where the scan cannot be named in brief, the sessions of the lesson's evidence stand for it."""
    paths = scope.paths
    if paths is None or scope.left_out:
        paths = [*dict.fromkeys(evidence.source for evidence in lesson.evidence)]
    return f"rto lessons accept {lesson.id}{_repeated('--from', paths)}"


def _repeated(option: str, values: Iterable[Path | str]) -> str:
    return "".join(f" {option} {printable(redact(shlex.quote(str(value))))}" for value in values)


def project_label(lesson: Lesson, summary: Summary) -> str:
    """Nothing, if all lessons are of one project."""
    if all(other.project == lesson.project for other in summary.lessons):
        return ""
    return name_of(lesson.project) or "various projects"


def scan_lines(summary: Summary, top: int, outcome_files: Sequence[Path] = ()) -> Iterator[str]:
    yield style(f"{headline(summary)}; {summary.flagged:,} with findings, {summary.reviewed:,} reviewed.", bold=True)
    calls = f"{count(summary.tool_calls, 'tool call')} ({summary.tool_errors:,} failed)"
    used = f"{amount(summary.tokens)} tokens, {money(summary.dollars)}" if summary.tokens else "no usage reported"
    yield style(f"{coverage(summary)}; {calls}; {used}", dim=True)
    if filters := filtered(summary):
        yield style(_line(filters), fg="yellow")
    if summary.outcomes:
        yield from ("", *results_lines(summary.outcomes, _repeated("--outcomes", outcome_files)))
    for number, lesson in enumerate(summary.lessons[:top], 1):
        yield ""
        yield from _lesson(number, lesson, project_label(lesson, summary))
    if summary.rules:
        yield from ("", style("Findings, by sessions", bold=True))
        yield from (f"{each.sessions:>6,}  {_line(each.name)} ({each.severity})" for each in summary.rules[:MAX_RULES])
        yield f"Start with: rto analyze {_line(shlex.quote(summary.worst[0].source))}"
    if summary.to_review:
        yield from ("", style(f"Most worth reviewing, of {summary.unreviewed:,}", bold=True))
        for run in summary.to_review[:MAX_TO_REVIEW]:
            yield from (f"  {_line(shlex.quote(run.source))}", style(f"    {run.why}", dim=True))
        yield "Rules see only a small share of real problems: ask your assistant to review these, or add --judge."
    if summary.failures:
        yield from ("", style("Could not be read", bold=True, fg="yellow"))
        for failure in summary.failures[:MAX_FAILURES]:
            named = failure.error if failure.source in failure.error else f"{failure.source}: {failure.error}"
            yield f"  {_line(named)}"
        if (more := summary.files_failed - MAX_FAILURES) > 0:
            yield f"  and {more:,} more, which --json lists"
    yield ""
    for note in [*summary.notes, next_step(summary, top)]:
        yield from wrapped(note, "", "")


def _lesson(number: int, lesson: Lesson, project: str) -> Iterator[str]:
    title = f"[{project}] {lesson.problem}" if project else lesson.problem
    yield from (style(line, bold=True) for line in wrapped(title, f"{number:>2}. "))
    if lesson.status == "ignored":
        yield from (style(line, fg="yellow") for line in wrapped(f"Already written, and ignored: {lesson.written}"))
    else:
        yield from (
            style(line, fg="green") for line in wrapped("Accepted: " * (lesson.status == "accepted") + lesson.advice)
        )
    yield style(f"    {lesson.id}, {cost(lesson)}", dim=True)
    if lesson.change:
        yield from wrapped(change(lesson.change, lesson.unit))
    yield style(f"    {_line(show_command(lesson.evidence[0]))}", dim=True)


def next_step(summary: Summary, top: int) -> str:
    if not summary.sessions:
        return "No session is left to learn from; check the paths and filters."
    if not summary.lessons:
        return "A lesson needs a review's suggestion, a standing order of yours, or the same mistake in two sessions."
    more = f"--top {len(summary.lessons)} shows every lesson. " if len(summary.lessons) > top else ""
    command = "rto lessons" if summary.scope.paths == [] else "rto lessons PATH"
    return f"{more}`{command}` adopts them, and `rto generate-skill NAME --from PATH` turns them into a skill."


def wrapped(text: str, first: str = "    ", rest: str = "    ") -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, first, rest, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(_line(text))


def _line(text: str) -> str:
    return shorten(redact(text), 2000)
