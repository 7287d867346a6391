"""Turn an optimisation, or past sessions, into a skill or into lines for CLAUDE.md. No model is called."""

from collections.abc import Sequence
from pathlib import Path

from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.optimize.artifacts import SUMMARY, load_artifacts
from rto_mcp.optimize.journal import run_folder
from rto_mcp.optimize.results import LoopResult
from rto_mcp.skills import render, skill
from rto_mcp.skills.folder import write_skill
from rto_mcp.skills.skill import Skill

OUTPUT_DIR = "./generated_skills"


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


def skill_from_artifacts(folder: Path) -> Skill:
    result = load_artifacts(folder)
    if result.status == "running":
        raise InputError("that optimisation has not ended; wait for it, or resume it")
    return skill.from_optimization(result)


def skill_from_run(run_id: str) -> Skill:
    if not (run_folder(run_id) / SUMMARY).is_file():
        raise InputError(f"no optimisation with the id {run_id} has a result here; use an id that one returned")
    return skill_from_artifacts(run_folder(run_id))


def skill_from_sessions(names: Sequence[str], access: Access) -> Skill:
    """What recurs across the sessions or, for a single run, its findings. Either may be none."""
    from rto_mcp.api.scan import scan

    names = sources.with_recent(names, access)
    paths = [sources.locate(name, access) for name in names if "#" not in name or access.check(name).exists()]
    if len(paths) < len(names) or (len(paths) == 1 and not paths[0].is_dir()):
        traces = [trace for name in names for trace in sources.load_traces(name, access)]
        if len(traces) == 1 or len(paths) < len(names):
            return skill.from_analyses([analyze_loaded(trace, access) for trace in traces], traces[0].task, traces)
    summary = scan(paths, access=access)
    return skill.from_lessons(summary.lessons, summary.sessions)


def worth_writing(content: Skill) -> Skill:
    if not content.findings:
        raise InputError(
            f"there is nothing new to teach in {content.source}; a skill takes one run with a finding "
            "(see `rto analyze`), or several in which a mistake recurs (see `rto scan`)"
        )
    return content


def proposed_lines(content: Skill) -> list[dict[str, str]]:
    """Lines for CLAUDE.md or AGENTS.md, each with its reason. Nothing is written."""
    return [
        {"line": f"- {render.line(each.text)}", "because": render.line(content.findings[each.finding - 1].description)}
        for each in content.practices
    ]
