"""Analyses and traces as Markdown, in which text from a trace stays text."""

import re
from collections.abc import Iterator

from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, printable
from rto_mcp.core.trace import Trace
from rto_mcp.report import story, wording

STEP_CHARACTERS = 2000

_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|:(?=//)")
_LIST_NUMBER = re.compile(r"^(\d{1,9})(?=[.)](?: |$))")


def plain(text: str) -> str:
    """One line that Markdown shows as it is, with secrets masked."""
    line = " ".join(printable(redact(text)).split())
    return _LIST_NUMBER.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", line))


def fenced(text: str) -> str:
    """A code block that nothing in the text can close."""
    text = printable(redact(text))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def format_analysis(analysis: AnalysisResult) -> str:
    return "\n\n".join(_analysis_blocks(analysis)) + "\n"


def format_trace(trace: Trace) -> str:
    ending = {True: "completed", False: "not completed", None: ""}[trace.success]
    facts = {
        "Task": trace.task[:STEP_CHARACTERS],
        "Model": trace.model,
        "Size": f"{count(len(trace.steps), 'step')}, {count(trace.total_turns, 'turn')}",
        "Tokens": f"{trace.total_tokens:,}" if trace.total_tokens else "",
        "Status": ending,
        "Error": trace.error,
    }
    blocks = [f"# Reasoning trace {plain(trace.session_id)}"]
    blocks.append("\n".join(f"- {name}: {plain(value)}" for name, value in facts.items() if value))
    for step in trace.steps:
        blocks += [
            f"## {step.index}. {plain(wording.step_title(step))}",
            fenced(wording.step_body(step, STEP_CHARACTERS)),
        ]
    if trace.final_response and not (trace.steps and trace.steps[-1].text == trace.final_response):
        blocks += ["## Final response", fenced(trace.final_response)]
    return "\n\n".join(blocks) + "\n"


def _analysis_blocks(result: AnalysisResult) -> Iterator[str]:
    yield f"# Analysis of {plain(result.source or result.trace_id)}"
    yield f"**{wording.verdict(result)}** {wording.size(result).capitalize()}."
    yield from map(plain, [*result.gaps, wording.review_note(result)])
    if sibling := result.sibling:
        yield from ("## Beside a run that passed", plain(sibling.source), fenced("\n".join(sibling.parting())))
    if result.reviewed or result.at_least(Severity.MEDIUM):
        scores = (result.reasoning_clarity, result.goal_adherence, result.tool_usage_quality, result.error_recovery)
        heads = ["Reasoning clarity", "Goal adherence", "Tool usage", "Error recovery"]
        yield _table(heads, [[f"{score:.0f}" for score in scores]])
    for pattern in wording.worst_first(result.patterns):
        yield from _finding(pattern)
    dismissed = result.review.dismissed if result.review else []
    yield from _list("Dismissed by the review", [f"{each.name}: {each.description}" for each in dismissed])
    yield from _story(result)
    if result.claims:
        yield "## Claims"
        rows = [[str(claim.step), plain(claim.text), claim.verdict, plain(claim.reason)] for claim in result.claims]
        yield _table(["Step", "Claim", "Verdict", "Why"], rows)
    yield from _list("Strengths", result.strengths)
    yield from _list("Recommendations", result.recommendations)
    yield from _list("Warnings", result.warnings)


def _story(result: AnalysisResult) -> Iterator[str]:
    if result.requests:
        yield "## Requests"
        yield _table(list(story.COLUMNS), [[*map(plain, story.row(request))] for request in result.requests])
    yield from _list("Never verified", story.unverified(result))
    yield from _list("Side effects", story.side_effects(result))
    if result.corrections:
        yield "## Pushback"
    for correction in result.corrections:
        yield f"At {plain(story.pushback(correction))}."
        said = {"agent": correction.disputed, "user": correction.text}
        yield fenced("\n".join(f"{who}: {words}" for who, words in said.items() if words))


def _list(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"## {title}"
        yield "\n".join(f"- {plain(item)}" for item in items)


def _finding(pattern: Pattern) -> Iterator[str]:
    name = pattern.name if pattern.origin == "judge" else f"{pattern.rule or pattern.origin} ({pattern.type})"
    yield f"## {pattern.severity.capitalize()}: {plain(name)}"
    yield plain(pattern.description) + (f" ({place})" if (place := wording.place(pattern)) else "")
    yield from map(fenced, pattern.evidence)
    if pattern.suggestion:
        yield f"**Try:** {plain(pattern.suggestion)}"


def _table(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])
