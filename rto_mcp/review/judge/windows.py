"""A run as lines for the judge, in windows that fit its context. Every character of every step is in some window."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rto_mcp.core.text import shorten, well_formed
from rto_mcp.core.trace import Step, ToolCall, Trace
from rto_mcp.llm.budget import estimate_tokens

SPEAKERS = {"user": "user", "thinking": "agent's notes", "text": "agent", "marker": "harness"}
OVERLAP = 100
"""Characters that two pieces of a long step share, so that a short quote is whole in one of them."""

_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


@dataclass(frozen=True)
class Line:
    step: int | None
    text: str

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)


@dataclass(frozen=True)
class Window:
    lines: Sequence[Line]
    reminders: Sequence[Line] = ()
    """From earlier windows: the instructions, the task, the user's latest words, and the last few steps."""

    @property
    def steps(self) -> range:
        numbers = [line.step for line in self.lines if line.step is not None]
        return range(numbers[0], numbers[-1] + 1) if numbers else range(0)

    def halves(self) -> list["Window"]:
        middle = len(self.lines) // 2
        return [Window(self.lines[:middle], self.reminders[:3]), Window(self.lines[middle:], self.reminders[:3])]


def windows(trace: Trace, tokens: int) -> list[Window]:
    """A fifth of each window is kept for reminders."""
    result: list[Window] = []
    lines: list[Line] = []
    reminders: list[Line] = []
    used = 0
    for line in _lines(trace, piece=min(tokens // 3, 8000)):
        if lines and used + line.tokens > tokens * 4 // 5:
            result.append(Window(lines, reminders))
            lines, reminders, used = [], _reminders(trace, lines, tokens // 5), 0
        lines.append(line)
        used += line.tokens
    return [*result, Window(lines, reminders)]


def quoted(value: object) -> str:
    """JSON on one line, so that text from a trace can neither start a line nor close the record."""
    text = well_formed(json.dumps(value, ensure_ascii=False, default=str)).replace("</", "<\\/")
    return _LINE_BREAKS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _lines(trace: Trace, piece: int) -> Iterator[Line]:
    if trace.system_prompt:
        yield from _pieces(None, "system prompt", trace.system_prompt, piece)
    if trace.task and not any(step.kind == "user" for step in trace.steps):
        yield from _pieces(None, "task", trace.task, piece)
    if trace.tools:
        yield from _pieces(None, "tools on offer", ", ".join(trace.tools), piece)
    for step in trace.steps:
        yield from _step_lines(step, step.index, "", piece)


def _step_lines(step: Step, number: int, prefix: str, piece: int) -> Iterator[Line]:
    """A subagent's steps carry the number of the call that started it."""
    speaker = f"{prefix}{quoted(step.agent[:80])} " if step.agent else prefix
    if step.text or step.marker:
        event = f" ({step.marker})" if step.marker else ""
        yield from _pieces(number, speaker + SPEAKERS.get(step.kind, "agent") + event, step.text, piece)
    if call := step.call:
        label, arguments = f"{speaker}agent calls {quoted(call.name[:200])}", quoted(call.input)
        if len(arguments) <= piece:
            yield Line(number, f"[{number}] {label}: {arguments}")
        else:
            yield from _pieces(number, label, json.dumps(call.input, ensure_ascii=False, default=str), piece)
        for inner in step.subagent.steps if step.subagent else ():
            yield from _step_lines(inner, number, "subagent: ", piece)
        error = f"\n{call.error}" if call.error and call.error not in call.output else ""
        yield from _pieces(number, prefix + _outcome(call), call.output + error, piece)


def _outcome(call: ToolCall) -> str:
    if call.success is False:
        return f"tool failed ({call.fault})" if call.fault else "tool failed"
    return "no result recorded" if call.result is None else "tool result"


def _pieces(number: int | None, label: str, text: str, piece: int) -> Iterator[Line]:
    starts = range(0, max(1, len(text) - OVERLAP), piece - OVERLAP)
    head = label if number is None else f"[{number}] {label}"
    for position, start in enumerate(starts, 1):
        part = f" (piece {position} of {len(starts)})" if len(starts) > 1 else ""
        yield Line(number, f"{head}{part}: {quoted(text[start : start + piece])}")


def _reminders(trace: Trace, previous: Sequence[Line], tokens: int) -> list[Line]:
    reached = max((line.step for line in previous if line.step is not None), default=0)
    said = [step.text for step in trace.steps[: reached + 1] if step.kind == "user"] or [trace.task]
    briefs = {"system prompt": trace.system_prompt, "task": said[0], "user's latest words": said[-1] * (len(said) > 1)}
    lines = [
        Line(None, f"{label} (may be shortened): {quoted(shorten(text, tokens // 3))}")
        for label, text in briefs.items()
        if text
    ]
    recent = list(previous[-4:])
    while recent and sum(line.tokens for line in lines + recent) > tokens:
        recent.pop(0)
    return lines + recent
