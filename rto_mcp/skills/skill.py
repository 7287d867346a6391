"""A skill's content, drawn from an optimisation, from analyses or from the lessons of many sessions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import Field

from rto_mcp.core.findings import READER, AnalysisResult, Severity
from rto_mcp.core.model import Data
from rto_mcp.core.text import count
from rto_mcp.core.trace import Trace
from rto_mcp.history.lessons import Lesson
from rto_mcp.history.projects import name_of
from rto_mcp.optimize.advice import MOST_LINES, Mistake, ToolText, advice_from
from rto_mcp.optimize.results import LoopResult
from rto_mcp.review.kinds import IN_GENERAL
from rto_mcp.skills.lines import objection
from rto_mcp.skills.situations import described, situation_of

MOST_LESSONS = 10
MOST_PROVEN_LINES = 20
UNTESTED = "Not proven: it has not been tested."

_FAILING, _SHOULD = "Failing this check: ", "The agent should "
_SCORES = ("task", "initial_score", "final_score", "converged")
_PROOF = ("verdict", "difference", "interval", "judged", "run_id")
_TRUISMS = frozenset(remedy for _, remedy in IN_GENERAL.values())
_TESTED_ON = {"one_task": "fresh repeats of this one task", "moments": "sessions' replayed moments"}
_ECHO = "it repeats words from a tool's output, which anyone may have written"


class Practice(Data):
    text: str
    finding: int
    """Its number in the skill's findings, from 1, or 0 where none is on record."""
    lesson: str = ""
    """The id of the lesson that it is, if it is one."""


class Skill(Data):
    description: str = ""
    findings: list[Mistake]
    practices: list[Practice] = Field(default_factory=list)
    left_out: list[str] = Field(default_factory=list)
    """Each line that could not be taken, with the reason."""
    source: str
    benefit: str = UNTESTED
    proven: bool = False
    prompt: str | None = None
    summary: dict[str, Any] = Field(default_factory=dict)
    reviewed: bool = False
    """Whether a reader has seen any of the runs."""

    def teach(self, practices: Iterable[Practice], most: int = MOST_PROVEN_LINES) -> None:
        """Take lines, the weightiest first. One that would suit any mistake of its type teaches nothing."""
        for practice in practices:
            if not practice.text or practice.text in _TRUISMS or len(self.practices) >= most:
                continue
            if reason := objection(practice.text, [each.text for each in self.practices]):
                self.left_out.append(f"“{practice.text}”: {reason}")
            else:
                self.practices.append(practice)

    def describe(self, traces: Sequence[Trace], projects: Sequence[str] = (), about: str = "") -> None:
        runs = {trace.session_id: trace for trace in traces}
        situations = []
        for practice in self.practices:
            finding = self.findings[practice.finding - 1] if practice.finding else None
            trace = runs.get(finding.trace_id) if finding else None
            steps = [trace.steps[at] for at in finding.steps if at < len(trace.steps)] if finding and trace else []
            step = next((step for step in steps if step.kind != "user"), None)
            situations.append(situation_of(practice.text, step, trace.cwd if trace else ""))
        self.description = described(situations, traces, projects, about)


def from_optimization(result: LoopResult, worded: Sequence[tuple[str, Sequence[str]]] = ()) -> Skill:
    """A rewrite's lines are used only if it was proven. Otherwise the findings' own advice is.

    `worded` lines take their place, each with the numbers of its findings.
    """
    iterations = result.iterations
    analyses, traces = [_without_leads(each.analysis) for each in iterations], [each.trace for each in iterations]
    advice = advice_from(analyses, traces, [each.iteration for each in iterations])
    summary = result.model_dump(mode="json", include={*_SCORES, *_PROOF})
    rounds = result.total_iterations or len(iterations)
    skill = Skill(
        findings=[*advice[:MOST_LINES], *_failed_checks(result)],
        source=f"an optimisation of {count(rounds, 'iteration')}",
        benefit=_benefit(result),
        reviewed=any(each.reviewed for each in analyses),
        proven=result.verdict == "improved",
        prompt=result.final_prompt,
        summary=summary | {"iterations": rounds, "improvement": result.improvement_percentage},
    )
    tool_text = ToolText(traces)
    if worded:
        skill.left_out += (f"“{text}”: {_ECHO}" for text, _ in worded if tool_text.is_in(text))
        skill.teach(Practice(text=text, finding=int(cited[0])) for text, cited in worded if not tool_text.is_in(text))
    elif skill.proven or not (iterations or result.initial_prompt):  # the earlier package kept only the prompt
        added = _added_lines(result, tool_text)
        skill.teach(Practice(text=line, finding=_behind(line, skill.findings, result)) for line in added)
    if not (worded or skill.practices):
        skill.teach(_practices(skill.findings))
    is_replay = result.proof and result.proof.scope == "moments"  # whose task is only a label
    skill.describe(traces or [Trace(task=result.final_prompt if is_replay else result.task)])
    return skill


def from_analyses(analyses: Sequence[AnalysisResult], about: str = "", traces: Sequence[Trace] = ()) -> Skill:
    """`about` says what kind of task the skill is for."""
    skill = Skill(
        findings=advice_from([*map(_without_leads, analyses)], traces)[:MOST_LINES],
        source=f"the findings of {count(len(analyses), 'run')}",
        reviewed=any(each.reviewed for each in analyses),
        summary={"task": about or next((trace.task for trace in traces), "")},
    )
    skill.teach(_practices(skill.findings))
    skill.describe(traces, about=about)
    return skill


def from_lessons(
    lessons: Sequence[Lesson], sessions: int, traces: Mapping[str, Trace] | None = None, most: int = MOST_LESSONS
) -> Skill:
    """`traces` has, by a lesson's id, the run of its first evidence. What holds for one of several projects says so."""
    skill = Skill(findings=[], source=f"the lessons of {count(sessions, 'session')}", summary={"sessions": sessions})
    traces, new = traces or {}, [lesson for lesson in lessons if lesson.status == "new"]
    several = len({lesson.project for lesson in new} - {""}) > 1
    taught: list[Lesson] = []
    for lesson in new:
        trace = traces.get(lesson.id)
        tool_text = ToolText([trace] if trace and (lesson.kind == "review" or lesson.worded) else [])
        if tool_text.is_in(lesson.advice):
            skill.left_out.append(f"“{lesson.advice}”: {_ECHO}")
            continue
        finding = _mistake(lesson, tool_text, name_project=several)
        skill.teach([Practice(text=finding.suggestion, finding=len(taught) + 1, lesson=lesson.id)], most)
        if len(skill.practices) > len(taught):
            skill.findings.append(finding)
            taught.append(lesson)
        if len(taught) == most:
            break
    projects = dict.fromkeys(name_of(lesson.project) for lesson in taught if lesson.project)
    skill.describe([traces[lesson.id] for lesson in taught if lesson.id in traces], list(projects))
    return skill


def _mistake(lesson: Lesson, tool_text: ToolText, name_project: bool) -> Mistake:
    """The evidence is cited and never quoted: it can be a tool's output."""
    where = f"In {name_of(lesson.project)}: " if name_project and lesson.project and not lesson.general else ""
    problem = tool_text.without(lesson.problem) or "See the cited step."
    found = Mistake(type=lesson.kind, description=where + problem, suggestion=where + lesson.advice)
    found.rule, found.occurrences = lesson.rule, lesson.sessions
    if lesson.evidence:
        found.trace_id, found.steps = lesson.evidence[0].trace_id, [lesson.evidence[0].step]
    return found


def _without_leads(analysis: AnalysisResult) -> AnalysisResult:
    """A rule's lead only asks a question."""
    found = [each for each in analysis.patterns if each.rule in ("", READER) or each.severity is not Severity.LOW]
    return analysis.model_copy(update={"patterns": found})


def _practices(findings: Sequence[Mistake]) -> list[Practice]:
    return [Practice(text=each.suggestion, finding=number) for number, each in enumerate(findings, 1)]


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
    return _FAILING + failure if failure.startswith("The agent ") else "Replies that fail the task's checks.", ""


def _added_lines(result: LoopResult, tool_text: ToolText) -> list[str]:
    """The lines that the final prompt gained, without its headings and examples in code blocks."""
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
    where = _TESTED_ON.get(proof.scope, "unseen tasks")
    return (
        f"Proven for the prompt in references/optimized_prompt.txt: {100 * proof.difference:+.0f} points "
        f"(90% interval {low:+.0f} to {high:+.0f}) on {proof.pairs} {where}"
        f"{', as a model judged them' if proof.judged else ''}. This summary of it was not tested by itself."
    )
