"""The sentences that every view of an analysis or a trace shares."""

from collections import Counter

from rto_mcp.core.calls import arguments, outcome
from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, printable, shorten
from rto_mcp.core.trace import Step

MAX_LISTED_STEPS = 6


def verdict(result: AnalysisResult) -> str:
    """With no finding and no review there is no score to speak of: silence is not health."""
    problems, steps = result.at_least(Severity.MEDIUM), count(result.stats.steps, "step")
    score = f"Score {result.overall_score:.0f}/100."
    start = "" if result.critical_step is None else f" Critical step: {result.critical_step}."
    if problems:
        tally = Counter(pattern.severity for pattern in problems)
        kinds = ", ".join(f"{tally[severity]} {severity}" for severity in reversed(Severity) if tally[severity])
        found = f"{count(len(problems), 'problem')} ({kinds}). {score}{start}"
    elif not result.reviewed:
        found = f"No rule fired in {steps}."
    elif start:
        found = f"The review found nothing serious, but names a step that went wrong.{start}"
    elif unreviewed_steps(result) or result.gaps:
        found = "The review found nothing in the steps that it read, and no rule fired."
    elif minor := sum(pattern.origin == "judge" for pattern in result.patterns):
        found = f"The review found only {count(minor, 'minor fault')} in {steps}. {score}"
    else:
        found = f"No problems found in {steps}, by the rules or by the review. {score}"
    partly = "Much of this run could not be read. " if result.gaps else ""
    pushback = f" The user pushed back {count(len(result.corrections), 'time')}." if result.corrections else ""
    return partly + _solved(result) + found + pushback


def _solved(result: AnalysisResult) -> str:
    if not result.outcome:
        return ""
    return "The task was solved. " if result.outcome.passed else "The task was not solved. "


def unreviewed_steps(result: AnalysisResult) -> int:
    return sum(last + 1 - first for first, last in result.review.unread) if result.review else result.stats.steps


def review_note(result: AnalysisResult) -> str:
    """Whether a reader went over the run, and how to get one to."""
    how = "ask your assistant to review it (/reasoning-trace-optimizer), or add --judge"
    if not result.review:
        return f"Not reviewed. Rules see only a small share of real problems: {how}."
    reader = f" by {result.analyzer_model}" if result.analyzer_model else ""
    dismissed = f"; {count(len(gone), 'finding')} dismissed" if (gone := result.review.dismissed) else ""
    unread = result.review.unread
    where = "since" if unread and unread[0][0] > result.review.last_step else "that no reader has seen"
    rest = f" For the {count(unreviewed_steps(result), 'step')} {where}, {how}." if unread else ""
    return f"Reviewed{reader} up to step {result.review.last_step}{dismissed}.{rest}"


def worst_first(patterns: list[Pattern]) -> list[Pattern]:
    return sorted(patterns, key=lambda pattern: (-pattern.severity.rank, pattern.steps[:1]))


def place(pattern: Pattern) -> str:
    """Where a finding is, and what it cost."""
    steps = pattern.steps
    if len(steps) > MAX_LISTED_STEPS:
        parts = [f"{len(steps)} steps from {steps[0]} to {steps[-1]}"]
    else:
        parts = [f"step{'s' * (len(steps) > 1)} {', '.join(map(str, steps))}"] if steps else []
    if pattern.agent:
        parts.append("in a subagent")
    if pattern.wasted_steps:
        tokens = f" and {count(pattern.wasted_tokens, 'token')}" if pattern.wasted_tokens else ""
        parts.append(f"wasted {count(pattern.wasted_steps, 'step')}{tokens}")
    return "; ".join(parts)


def size(result: AnalysisResult) -> str:
    stats = result.stats
    failed = f" ({stats.tool_errors:,} failed)" if stats.tool_errors else ""
    hidden = ", reasoning hidden by the provider" if stats.reasoning == "hidden" else ""
    return f"{count(stats.steps, 'step')}, {count(stats.tool_calls, 'tool call')}{failed}{hidden}"


def claim_tally(result: AnalysisResult) -> str:
    tally = Counter(claim.verdict for claim in result.claims)
    return ", ".join(f"{number} {name}" for name, number in tally.most_common())


def step_title(step: Step) -> str:
    """`user`, `thinking`, `Bash (exit 1)`, `compaction`."""
    if step.call:
        title = f"{step.call.name}{outcome(step.call)}"
    else:
        title = step.marker or {"text": "assistant"}.get(step.kind, step.kind)
    who = f"{step.agent} to {step.to}".strip() if step.to else step.agent
    return shorten(redact(f"{title} [{who}]" if who else title), 120)


def step_body(step: Step, limit: int | None = None) -> str:
    """A step's text, or its call and result, with secrets masked. Each part is cut to about `limit` characters."""
    parts = [step.text or ("(withheld by the provider)" if step.kind == "thinking" else "")]
    if step.call:
        parts += [arguments(step.call.input), step.call.output and f"→ {step.call.output}"]
    if step.subagent:
        inner = (f"{step.index}.{s.index} {step_title(s)}: {step_body(s, limit)}" for s in step.subagent.steps)
        parts.append("\n".join(["Subagent:", *inner]))
    return "\n".join(cut(part, limit) for part in parts if part)


def cut(text: str, limit: int | None) -> str:
    """Masked whole, and then without its middle if it is too long: an output says at its end how it went."""
    text = printable(redact(text)).strip("\n")
    if limit is None or len(text) <= limit + 80:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
