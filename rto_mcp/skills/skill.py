"""A skill's content, drawn from an optimisation, from analyses or from the lessons of many sessions."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

from pydantic import Field

from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, shorten
from rto_mcp.core.trace import Trace
from rto_mcp.history.lessons import Lesson
from rto_mcp.optimize.advice import MOST_LINES, Mistake, ToolText, advice_from
from rto_mcp.optimize.results import LoopResult

MOST_LESSONS = 10
MOST_PROVEN_LINES = 20
UNTESTED = "Not proven: it has not been tested."

_FAILING, _SHOULD = "Failing this check: ", "The agent should "
_SCORES = ("task", "initial_score", "final_score", "converged")
_PROOF = ("verdict", "difference", "interval", "judged", "run_id")


class Practice(Data):
    text: str
    finding: int
    """Its number in the skill's findings, from 1."""


class Skill(Data):
    applies: str
    """Ends the sentence "Use when ..."."""
    findings: list[Mistake]
    practices: list[Practice]
    source: str
    benefit: str
    proven: bool = False
    prompt: str | None = None
    summary: dict[str, Any] = Field(default_factory=dict)


def from_optimization(result: LoopResult) -> Skill:
    """A rewrite's lines are used only if it was proven. Otherwise the findings' own advice is."""
    iterations = result.iterations
    analyses, traces = [each.analysis for each in iterations], [each.trace for each in iterations]
    advice = advice_from(analyses, traces, [each.iteration for each in iterations])
    findings = [*advice[:MOST_LINES], *_failed_checks(result)]
    proven = result.verdict == "improved"
    added = _added_lines(result, ToolText(traces)) if proven and findings else []
    practices = [Practice(text=line, finding=_behind(line, findings, result)) for line in added]
    summary = result.model_dump(mode="json", include={*_SCORES, *_PROOF})
    rounds = result.total_iterations or len(iterations)
    return Skill(
        applies=_like(result.task),
        findings=findings,
        practices=practices or _practices(findings),
        source=f"an optimisation of {count(rounds, 'iteration')}",
        benefit=_benefit(result),
        proven=proven,
        prompt=result.final_prompt,
        summary=summary | {"iterations": rounds, "improvement": result.improvement_percentage},
    )


def from_analyses(analyses: Sequence[AnalysisResult], task: str, traces: Sequence[Trace] = ()) -> Skill:
    findings = advice_from(analyses, traces)[:MOST_LINES]
    return Skill(
        applies=_like(task),
        findings=findings,
        practices=_practices(findings),
        source=f"the findings of {count(len(analyses), 'run')}",
        benefit=UNTESTED,
        summary={"task": task},
    )


def from_lessons(lessons: Sequence[Lesson], sessions: int) -> Skill:
    """What holds for one project says so, if the lessons come from several."""
    new = _new_lessons(lessons)
    projects = list(dict.fromkeys(filter(None, map(_project, new))))
    findings = [_lesson_advice(lesson, name_project=len(projects) > 1) for lesson in new]
    where = f"the {' or '.join(projects)} project" if projects else "this project"
    return Skill(
        applies=f"editing code, running commands or reporting results in {where}",
        findings=findings,
        practices=_practices(findings),
        source=f"the mistakes that recur in {count(sessions, 'session')}",
        benefit=UNTESTED,
        summary={"sessions": sessions},
    )


def _new_lessons(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Those that standing instructions do not already give, each advice once."""
    distinct: dict[tuple[str, str], Lesson] = {}
    for lesson in lessons:
        if lesson.status == "new":
            distinct.setdefault((lesson.advice, "" if lesson.general else lesson.project), lesson)
    return list(distinct.values())[:MOST_LESSONS]


def _lesson_advice(lesson: Lesson, name_project: bool) -> Mistake:
    """The evidence is cited and never quoted: it can be a tool's output."""
    where = f"In {_project(lesson)}: " if name_project and lesson.project and not lesson.general else ""
    advice = Mistake(type=lesson.kind, description=where + lesson.problem, suggestion=where + lesson.advice)
    advice.rule, advice.occurrences = lesson.rule, lesson.sessions
    if lesson.evidence:
        advice.trace_id, advice.steps = lesson.evidence[0].trace_id, [lesson.evidence[0].step]
    return advice


def _project(lesson: Lesson) -> str:
    return PureWindowsPath(lesson.project).name  # which reads either kind of slash


def _like(task: str) -> str:
    return f"working on a task like: {shorten(redact(task), 600)}" if task.strip() else "an agent works with tools"


def _practices(findings: Sequence[Mistake]) -> list[Practice]:
    numbered = enumerate(findings, 1)
    return [Practice(text=each.suggestion, finding=number) for number, each in numbered if each.suggestion]


def _failed_checks(result: LoopResult) -> list[Mistake]:
    failed: dict[str, Mistake] = {}
    for iteration in result.iterations:
        for failure in iteration.failures:
            text, suggestion = _failed_check(failure)
            advice = Mistake(
                type="failed_check", description=text, suggestion=suggestion, iteration=iteration.iteration
            )
            if failed.setdefault(text, advice) is not advice:
                failed[text].occurrences += 1
    return list(failed.values())[:MOST_LINES]


def _failed_check(failure: str) -> tuple[str, str]:
    """Only what is said of the agent's conduct is repeated. The rest holds expected answers or a check's output."""
    if failure.startswith(_SHOULD):
        return _FAILING + failure, f"Where a task needs it, {failure.removeprefix(_SHOULD)}"
    if failure.startswith("The agent "):
        return _FAILING + failure, "Carry out the task, and answer with its result."
    return "Replies that fail the task's checks.", "Check your reply against what the task asks before you give it."


def _added_lines(result: LoopResult, tool_text: ToolText) -> list[str]:
    """The lines that the proven prompt gained, without its headings and examples in code blocks."""
    prose = "\n".join(result.final_prompt.split("```")[::2])
    lines = (line.replace(result.initial_prompt.strip(), "").strip().lstrip("-*• ") for line in prose.splitlines())
    added = [line for line in lines if line and line not in result.initial_prompt and not line.startswith("#")]
    return [line for line in dict.fromkeys(added) if not tool_text.is_in(line)][:MOST_PROVEN_LINES]


def _behind(line: str, findings: Sequence[Mistake], result: LoopResult) -> int:
    """The finding that the rewriter gave for this line. One that is not listed was a failed check, which comes last."""
    diffs = (diff for each in result.iterations if each.optimization for diff in each.optimization.diffs)
    cited = " ".join(d.finding for d in diffs if d.optimized and (line in d.optimized or d.optimized in line))
    for number, finding in enumerate(findings, 1):
        if finding.description.removeprefix(_FAILING) in cited or f"{finding.type} (" in cited:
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
