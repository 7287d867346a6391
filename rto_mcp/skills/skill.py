"""A skill's content, drawn from an optimisation, from analyses or from the lessons of many sessions."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, shorten
from rto_mcp.core.trace import Trace
from rto_mcp.history.lessons import Lesson
from rto_mcp.optimize.advice import MOST_LINES, Advice, ToolText, advice_from
from rto_mcp.optimize.results import LoopResult

MOST_LESSONS = 10
MOST_PROVEN_LINES = 20


class Practice(Data):
    text: str
    finding: int
    """Its number in the skill's findings, from 1."""


class Skill(Data):
    applies: str
    """Ends the sentence "Use when ..."."""
    findings: list[Advice]
    practices: list[Practice]
    source: str
    benefit: str
    proven: bool = False
    prompt: str | None = None
    summary: dict[str, Any] = Field(default_factory=dict)


def from_optimization(result: LoopResult) -> Skill:
    """A rewrite's lines are used only if it was proven. Otherwise the findings' own advice is."""
    tool_text = ToolText(each.trace for each in result.iterations)
    found = [(p, each.analysis.trace_id, each.iteration) for each in result.iterations for p in each.analysis.patterns]
    findings = [*advice_from(found, tool_text)[:MOST_LINES], *_failed_checks(result)]
    proven = result.verdict == "improved"
    added = _added_lines(result, tool_text) if proven and findings else []
    practices = [Practice(text=line, finding=_behind(line, findings, result)) for line in added]
    summary = result.model_dump(mode="json", include=_SUMMARY)
    return Skill(
        applies=_like(result.task),
        findings=findings,
        practices=practices or _practices(findings),
        source=f"an optimisation of {count(result.total_iterations, 'iteration')}",
        benefit=_benefit(result),
        proven=proven,
        prompt=result.final_prompt,
        summary=summary | {"iterations": result.total_iterations, "improvement": result.improvement_percentage},
    )


def from_analyses(analyses: Sequence[AnalysisResult], task: str, traces: Sequence[Trace] = ()) -> Skill:
    """Without the traces, any evidence may be a tool's words, and is treated so."""
    found = [(pattern, analysis.trace_id, None) for analysis in analyses for pattern in analysis.patterns]
    quotes = () if traces else (quote for pattern, _, _ in found for quote in pattern.evidence)
    findings = advice_from(found, ToolText(traces, quotes))[:MOST_LINES]
    return Skill(
        applies=_like(task),
        findings=findings,
        practices=_practices(findings),
        source=f"the findings of {count(len(analyses), 'run')}",
        benefit="Not proven: it has not been tested.",
        summary={"task": task},
    )


def from_lessons(lessons: Sequence[Lesson], sessions: int) -> Skill:
    new = new_lessons(lessons)
    findings = list(map(lesson_advice, new))
    projects = {lesson.project.replace("\\", "/").rpartition("/")[2] for lesson in new}
    where = f"the {projects.pop()} project" if len(projects) == 1 and all(projects) else "this project"
    return Skill(
        applies=f"editing code, running commands or reporting results in {where}",
        findings=findings,
        practices=_practices(findings),
        source=f"the mistakes that recur in {count(sessions, 'session')}",
        benefit="Not proven: it has not been tested.",
        summary={"sessions": sessions},
    )


def new_lessons(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Those that standing instructions do not already give, each advice once."""
    distinct: dict[str, Lesson] = {}
    for lesson in lessons:
        if lesson.status == "new":
            distinct.setdefault(lesson.advice, lesson)
    return list(distinct.values())[:MOST_LESSONS]


def lesson_advice(lesson: Lesson) -> Advice:
    """The evidence is cited and never quoted: it can be a tool's output."""
    advice = Advice(type=lesson.kind, description=lesson.problem, suggestion=lesson.advice, rule=lesson.rule)
    advice.occurrences = lesson.sessions
    if lesson.evidence:
        advice.trace_id, advice.steps = lesson.evidence[0].trace_id, [lesson.evidence[0].step]
    return advice


_SUMMARY = {
    "task",
    "initial_score",
    "final_score",
    "converged",
    "verdict",
    "difference",
    "interval",
    "judged",
    "run_id",
}


def _like(task: str) -> str:
    return f"working on a task like: {shorten(redact(task), 600)}" if task.strip() else "an agent works with tools"


def _practices(findings: Sequence[Advice]) -> list[Practice]:
    numbered = enumerate(findings, 1)
    return [Practice(text=each.suggestion, finding=number) for number, each in numbered if each.suggestion]


def _failed_checks(result: LoopResult) -> list[Advice]:
    """Only what is said of the agent's conduct is repeated. The rest holds expected answers or a check's output."""
    failed: dict[str, Advice] = {}
    for iteration in result.iterations:
        for failure in iteration.failures:
            conduct = failure.startswith("The agent ")
            text = f"Failing this check: {failure}" if conduct else "Replies that fail the task's checks."
            advice = Advice(type="failed_check", description=text, occurrences=0, iteration=iteration.iteration)
            failed.setdefault(text, advice).occurrences += 1
    return list(failed.values())[:MOST_LINES]


def _added_lines(result: LoopResult, tool_text: ToolText) -> list[str]:
    """The sentences that the proven prompt gained, without its headings and examples in code blocks."""
    prose = "\n".join(result.final_prompt.split("```")[::2])
    lines = (line.replace(result.initial_prompt.strip(), "").strip().lstrip("-*• ") for line in prose.splitlines())
    added = [line for line in lines if line and line not in result.initial_prompt and not line.startswith("#")]
    return [line for line in dict.fromkeys(added) if not tool_text.is_in(line)][:MOST_PROVEN_LINES]


def _behind(line: str, findings: Sequence[Advice], result: LoopResult) -> int:
    """The finding that the rewriter gave for this line. One that is not listed was a failed check, which comes last."""
    diffs = (diff for each in result.iterations if each.optimization for diff in each.optimization.diffs)
    cited = " ".join(d.finding for d in diffs if d.optimized and (line in d.optimized or d.optimized in line))
    for number, finding in enumerate(findings, 1):
        if finding.description.removeprefix("Failing this check: ") in cited or f"{finding.type} (" in cited:
            return number
    return len(findings)


def _benefit(result: LoopResult) -> str:
    proof = result.proof
    if result.verdict != "improved" or proof is None:
        return f"Not proven: the test's verdict was {proof.verdict}." if proof else "Not proven: no rewrite was tested."
    low, high = (100 * end for end in proof.interval)
    where = "fresh repeats of this one task" if proof.scope == "one_task" else "unseen tasks"
    return (
        f"Proven for the prompt in references/optimized_prompt.txt: {100 * proof.difference:+.0f} points "
        f"(90% interval {low:+.0f} to {high:+.0f}) on {proof.pairs} {where}"
        f"{', as a model judged them' if proof.judged else ''}. This summary of it was not tested by itself."
    )
