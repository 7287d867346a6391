"""Turn an optimisation, or past sessions, into a skill or into lines for CLAUDE.md. No model is called."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.text import shorten
from rto_mcp.optimize.artifacts import SUMMARY, load_artifacts
from rto_mcp.optimize.journal import run_folder
from rto_mcp.optimize.results import LoopResult
from rto_mcp.skills import render, skill
from rto_mcp.skills.folder import write_skill
from rto_mcp.skills.skill import Skill

if TYPE_CHECKING:
    from rto_mcp.api.lessons.wording import Worded
    from rto_mcp.history.lessons import Lesson

OUTPUT_DIR = "./generated_skills"
HOW_TO_LEARN = "Rules see little: have the runs reviewed first, by your assistant or with `rto scan --judge`."
HOW_TO_TEACH = (
    "A review's finding teaches only if it is of medium severity or above and has a `suggestion`, and no new one does. "
    "Add what the agent should do instead to the review, ask your assistant to word the lessons, or review more runs."
)


class SkillGenerator:
    """It takes the arguments that name a model, as the other classes do, but needs none."""

    def __init__(self, api_key: str | None = None, base_url: str | None = None, model: object = None) -> None:
        self.model = model

    def generate(
        self,
        result: LoopResult,
        skill_name: str,
        output_dir: str | Path = OUTPUT_DIR,
        title: str | None = None,
        *,
        force: bool = False,
    ) -> str:
        """The path of SKILL.md."""
        path = write_skill(skill.from_optimization(result), skill_name, Path(output_dir), title, force)
        result.generated_skill_path = str(path)
        return str(path)

    def generate_from_analysis(
        self,
        analyses: Sequence[AnalysisResult],
        skill_name: str,
        task_description: str,
        output_dir: str | Path = OUTPUT_DIR,
        *,
        force: bool = False,
    ) -> str:
        content = skill.from_analyses(analyses, task_description)
        return str(write_skill(content, skill_name, Path(output_dir), force=force))


def generate_skill_from_loop(result: LoopResult, skill_name: str, output_dir: str | Path = OUTPUT_DIR) -> str:
    return SkillGenerator().generate(result, skill_name, output_dir)


def skill_from_artifacts(folder: Path, worded: Sequence[Worded] = ()) -> Skill:
    """`worded` lines cite the optimisation's findings by their numbers."""
    result = load_artifacts(folder)
    if result.status == "running":
        raise InputError("that optimisation has not ended; wait for it, or resume it")
    content = skill.from_optimization(result)
    known = {str(number): each.description for number, each in enumerate(content.findings, 1)}
    if any(name not in known for each in worded for name in each.findings):
        listed = " ".join(f"{number}: {shorten(text, 100)}" for number, text in known.items())
        raise InputError(f"cite this optimisation's findings by number. {listed or 'It has none.'}")
    return skill.from_optimization(result, [(each.text, each.findings) for each in worded]) if worded else content


def skill_from_run(run_id: str, worded: Sequence[Worded] = ()) -> Skill:
    if not (run_folder(run_id) / SUMMARY).is_file():
        raise InputError(f"no optimisation with the id {run_id} has a result here; use an id that one returned")
    return skill_from_artifacts(run_folder(run_id), worded)


def skill_from_sessions(names: Sequence[str], access: Access) -> Skill:
    """The lessons of the sessions, by default the project's, or the findings of a single run. Either may be none."""
    from rto_mcp.api.scan import scan

    names = sources.with_recent(names, access)
    paths = [sources.locate(name, access) for name in names if "#" not in name or access.check(name).exists()]
    if len(paths) < len(names) or (len(paths) == 1 and not paths[0].is_dir()):
        traces = [trace for name in names for trace in sources.load_traces(name, access)]
        if len(traces) == 1 or len(paths) < len(names):
            return skill.from_analyses([analyze_loaded(trace, access) for trace in traces], traces=traces)
    summary = scan(paths, access=access)
    content = skill_from_lessons(summary.lessons, summary.sessions, access)
    content.reviewed = bool(summary.reviewed)
    return content


def skill_from_lessons(
    lessons: Sequence[Lesson], sessions: int, access: Access, most: int = skill.MOST_LESSONS
) -> Skill:
    """A few more lessons than fit are read, since some may be left out."""
    from rto_mcp.api.lessons import first_trace

    new = [lesson for lesson in lessons if lesson.status == "new"][: 2 * most]
    runs = {lesson.evidence[0].source: lesson for lesson in new if lesson.evidence}
    loaded = {source: first_trace(lesson, access) for source, lesson in runs.items()}
    traces = {lesson.id: trace for lesson in new if lesson.evidence and (trace := loaded[lesson.evidence[0].source])}
    return skill.from_lessons(new, sessions, traces, most)


def worth_writing(content: Skill) -> Skill:
    if not content.practices:
        advice = HOW_TO_TEACH if content.reviewed else HOW_TO_LEARN
        why = f"Left out: {shorten(' '.join(content.left_out), 1000)}" if content.left_out else advice
        raise InputError(f"there is nothing new to teach in {content.source}, so no skill was written. {why}")
    return content


def proposed_lines(content: Skill) -> list[dict[str, str]]:
    """Lines for CLAUDE.md or AGENTS.md, each with its reason. Nothing is written."""
    reasons = ["", *(render.line(each.description) for each in content.findings)]
    return [{"line": f"- {render.line(each.text)}", "because": reasons[each.finding]} for each in content.practices]
