"""Findings as lines that an agent may be told, with no model. Text from a tool's result never becomes one."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from pydantic import Field

from rto_mcp.analysis.rules import advice_of
from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step, Trace, strings
from rto_mcp.optimize.results import OptimizationResult, PromptDiff
from rto_mcp.review.kinds import IN_GENERAL

MOST_LINES = 8
ECHO_WORDS = 5
"""This many words in a row from a tool's result are an echo of it."""

_QUOTED = re.compile(r'`[^`\n]{1,400}`|"[^"\n]{1,400}"|“[^”\n]{1,400}”|\bhttps?://\S{1,400}')


class Mistake(Data):
    """One kind of mistake, and what to do instead."""

    type: str
    severity: str = ""
    description: str
    suggestion: str = ""
    rule: str = ""
    occurrences: int = 1
    iteration: int | None = None
    trace_id: str = ""
    steps: list[int] = Field(default_factory=list)


class ToolText:
    """What the tools of some runs returned, apart from what the user or the agent's own calls said too."""

    def __init__(self, traces: Iterable[Trace] = (), quotes: Iterable[str] = ()) -> None:
        returned: list[str] = [*quotes]
        own: list[str] = []
        for trace in traces:
            own += [trace.task, trace.system_prompt]
            for step in _all_steps(trace):
                own += strings([step.call.name, step.call.input]) if step.call else [step.text] * (step.kind == "user")
                returned += (
                    [step.call.output] if step.call else [step.text] * (step.marker in ("task_result", "message"))
                )
        self._returned, self._own = (" | ".join(map(_words, texts)) for texts in (returned, own))

    def is_in(self, text: str) -> bool:
        words = _words(text).split()
        runs = (" ".join(words[start : start + ECHO_WORDS]) for start in range(len(words) - ECHO_WORDS + 1))
        return any(map(self._only_returned, [*runs, *_QUOTED.findall(text)]))

    def without(self, text: str) -> str:
        """The text with its quotations of a tool left out, or nothing if it still echoes one."""
        text = _QUOTED.sub(lambda quote: "…" if self.is_in(quote[0]) else quote[0], text)
        return "" if self.is_in(text) else text

    def _only_returned(self, text: str) -> bool:
        words = _words(text)
        return len(words.split()) > 1 and words in self._returned and words not in self._own


def advice_from(
    analyses: Sequence[AnalysisResult], traces: Sequence[Trace] = (), iterations: Sequence[int] = ()
) -> list[Mistake]:
    """Like findings are merged, and the gravest come first. With no traces, any evidence may be a tool's words."""
    found = [
        (pattern, analysis.trace_id, iteration)
        for analysis, iteration in zip_longest(analyses, iterations)
        for pattern in analysis.patterns
    ]
    tool_text = ToolText(traces, () if traces else (quote for pattern, _, _ in found for quote in pattern.evidence))
    merged: dict[tuple[str, str], Mistake] = {}
    for pattern, trace_id, iteration in sorted(found, key=lambda each: -each[0].severity.rank):
        mistake, remedy = IN_GENERAL[pattern.type]
        description, suggestion = (shorten(redact(text), 400) for text in (pattern.description, _standing(pattern)))
        if not suggestion or tool_text.is_in(suggestion):
            suggestion = remedy
        if (key := (pattern.type, suggestion)) in merged:
            merged[key].occurrences += 1
            continue
        merged[key] = Mistake(
            **pattern.model_dump(mode="json", include={"type", "severity", "rule", "steps"}),
            description=tool_text.without(description) or mistake,
            suggestion=suggestion,
            iteration=iteration,
            trace_id=trace_id,
        )
    return sorted(merged.values(), key=lambda each: (-Severity(each.severity).rank, -each.occurrences))


def untested_edits(prompt: str, advice: Sequence[Mistake]) -> OptimizationResult:
    """The prompt with a rule added for each mistake that it does not yet speak of."""
    said = _words(prompt)
    new = [each for each in advice if each.suggestion and _words(each.suggestion) not in said][:MOST_LINES]
    rules = "\n".join(f"- {each.suggestion}" for each in new)
    return OptimizationResult(
        original_prompt=prompt,
        optimized_prompt=f"{prompt.rstrip()}\n\n{rules}".lstrip() if new else prompt,
        diffs=[
            PromptDiff(
                section="end", optimized=each.suggestion, reason=each.description, finding=each.rule or each.type
            )
            for each in new
        ],
        key_changes=[each.suggestion for each in new],
    )


def _standing(pattern: Pattern) -> str:
    """The finding's suggestion, as a rule that holds before any mistake is made."""
    advice = advice_of(pattern.rule)
    return advice.text.replace("{subject}", advice.stand_in or pattern.subject) if advice else pattern.suggestion


def _all_steps(trace: Trace) -> Iterable[Step]:
    for step in trace.steps:
        yield step
        if step.subagent:
            yield from (inner for inner in _all_steps(step.subagent) if inner.kind != "user")


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold()), ""])


Advice = Mistake  # its name in 0.1.0
