"""Lessons for a terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from click import style

from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, printable, shorten
from rto_mcp.history.enforced import Order
from rto_mcp.history.lessons import CheckTrial, Evidence, Lesson
from rto_mcp.history.summary import Summary
from rto_mcp.report.scans import cost, project_label, show_command, times, wrapped

SHOWN_EVIDENCE = 2
SHOWN_FIRINGS = 5
_INDENT = " " * 6

_ENFORCED = {
    "check": "Enforced by a check: a call that breaks it is denied",
    "asks": "Enforced: you are asked before a call that breaks it",
    "reports": "Not stopped, but reported once it is broken",
    "no": "Not enforced",
}


def listing(summary: Summary, top: int) -> Iterator[str]:
    """The proposals, and then every accepted lesson with what has happened since."""
    proposed = [lesson for lesson in summary.lessons if lesson.status != "accepted"]
    accepted = [lesson for lesson in summary.lessons if lesson.status == "accepted"]
    found = f"{count(len(proposed), 'lesson')} to consider" if proposed else "No lessons to consider"
    yield style(f"{found}, from {count(summary.sessions, 'session')} ({summary.reviewed:,} reviewed).", bold=True)
    for number, lesson in enumerate(proposed[:top], 1):
        yield ""
        yield from described(lesson, f"{number:>2}. ", project_label(lesson, summary), SHOWN_EVIDENCE)
    if accepted:
        yield from ("", style("Accepted", bold=True))
    for lesson in accepted:
        yield from wrapped(lesson.advice, "  - ")
        yield from (style(line, dim=True) for line in wrapped(f"{lesson.id}, {history(lesson)}"))
    yield ""
    for hint in _hints(summary, len(proposed), top):
        yield from wrapped(hint, "", "")


def described(lesson: Lesson, lead: str = "", project: str = "", most: int = 100) -> Iterator[str]:
    title = f"[{project}] {lesson.advice}" if project else lesson.advice
    yield from (style(line, bold=True) for line in wrapped(title, lead, " " * len(lead)))
    yield from wrapped(f"{lesson.id}, {history(lesson) if lesson.decided else cost(lesson) or lesson.problem}")
    if lesson.status == "ignored":
        yield from (style(line, fg="yellow") for line in wrapped(f"Written down already: {lesson.written}"))
    if lesson.check:
        yield from (style(line, fg="green") for line in wrapped(f"As a check: {lesson.check.sentence}"))
    for evidence in lesson.evidence[:most]:
        yield from _evidence(evidence, _what_happened(evidence))


def history(lesson: Lesson) -> str:
    """When it was decided, and whether the mistake has come back."""
    where = f" into {Path(lesson.file).name}" if lesson.file else ""
    text = f"{lesson.status}{where} on {lesson.decided.astimezone():%Y-%m-%d}" if lesson.decided else lesson.status
    if lesson.status != "accepted":
        return f"{text}."
    since = lesson.since
    if not (since and since.sessions):
        text += "; no session since."
    elif since.recurred:
        text += f"; it recurred in {since.recurred:,} of {count(since.sessions, 'session')} since."
    else:
        seen = f", {since.reviewed:,} of them reviewed" if lesson.kind == "review" else ""
        text += f"; not seen again in {count(since.sessions, 'session')}{seen}."
    return f"{text} Its check has fired {times(since.fired)}." if since and since.fired is not None else text


def tried(trial: CheckTrial) -> Iterator[str]:
    left = f" ({count(trial.files_left_out, 'older or unreadable file')} left out)" if trial.files_left_out else ""
    often = f"{times(len(trial.firings))}, in {trial.sessions_fired:,} of them" if trial.firings else "in none"
    yield f"Tried on {count(trial.sessions, 'past session')}{left}: it would have fired {often}."
    for firing in trial.firings[:SHOWN_FIRINGS]:
        yield from _evidence(firing, firing.quote)
    if len(trial.firings) > SHOWN_FIRINGS:
        yield f"    and {len(trial.firings) - SHOWN_FIRINGS:,} more, which --json lists"


def diff(lines: Sequence[str]) -> Iterator[str]:
    masked = printable(redact("\n".join(lines))).split("\n") if lines else []
    return (style(line, fg={"+": "green", "-": "red"}.get(line[:1])) for line in masked)


def enforcement(orders: Sequence[Order], mode: str) -> Iterator[str]:
    if not orders:
        yield "This project's CLAUDE.md or AGENTS.md gives no orders, or there is no such file."
    for state, title in _ENFORCED.items():
        if alike := [order for order in orders if order.enforced == state]:
            yield style(f"{title} ({len(alike):,})", bold=True)
            for order in alike:
                yield from wrapped(f"{order.file}:{order.line} {order.text}", "  ")
                if order.check and state != "check":
                    offer = f"`rto lessons accept {order.id}` adds the check: {order.check.sentence}"
                    yield from (style(line, fg="green") for line in wrapped(offer))
            yield ""
    if orders and mode in ("warn", "off"):
        yield f"The guard's mode is `{mode}`, so at present it stops nothing."
    elif orders:
        yield "Your assistant can word checks for more of them. `rto doctor` says whether the guard is installed."


def _what_happened(evidence: Evidence) -> str:
    if evidence.kind in ("correction", "request"):
        return f"You said: “{shorten(evidence.quote, 200)}”"
    if evidence.kind in ("review", "habit", "claim") or not evidence.action:
        return evidence.quote
    return f"{shorten(evidence.action, 80)} → {shorten(evidence.quote, 120)}"


def _evidence(evidence: Evidence, text: str) -> Iterator[str]:
    yield from wrapped(text, "    - ", _INDENT)
    yield style(_INDENT + shorten(redact(show_command(evidence)), 2000), dim=True)


def _hints(summary: Summary, proposed: int, top: int) -> Iterator[str]:
    if not summary.sessions:
        yield "No session was found for this project; go to the folder in which you ran the assistant, or name a PATH."
    if summary.files_failed:
        yield f"{count(summary.files_failed, 'file')} could not be read; `rto scan` says why."
    if summary.unworded or summary.unreviewed:
        unread = f"review the {count(summary.unreviewed, 'unread session')} and " if summary.unreviewed else ""
        yield f"For better lessons, ask your assistant to {unread}word the lessons, with rto's skill."
    if proposed:
        more = f" --top {proposed} shows them all." if proposed > top else ""
        yield f"`rto lessons accept ID` shows the change and makes it; `rto lessons reject ID` drops a lesson.{more}"
