import os
from pathlib import Path
from typing import Any

import click

from rto_mcp.cli import studies
from rto_mcp.cli.options import FILE, FOLDER
from rto_mcp.cli.output import print_json, print_lines, tell
from rto_mcp.core.text import count

POINTS = click.FloatRange(0)


@click.command(context_settings={"show_default": True})
@click.argument("task", default="")
@click.option("-s", "--system-prompt", default="You are a helpful assistant.", help="The prompt, or its file.")
@click.option("--max-iterations", type=click.IntRange(1), default=5, help="Prompts to try, the original included.")
@click.option("--min-score", "min_score_threshold", type=POINTS, default=80.0, help="Stop searching at this score.")
@click.option("--convergence-threshold", type=POINTS, default=5.0, help="Stop when the score moves less than this.")
@click.option("--max-prompt-growth", type=click.FloatRange(1), default=5.0, help="Times the original's length.")
@click.option("--lock", "locked", multiple=True, help="A passage that every rewrite must keep.")
@click.option("--holdout", type=click.IntRange(1), help="Tasks to keep for the proof.  [half]")
@click.option("--seed", type=int, default=0, help="For the split and the search.")
@click.option("--artifacts-dir", type=FOLDER, default="./optimization_artifacts")
@click.option("-o", "--output", type=FILE, help="Also write FILE.html, FILE.json, or else the recommended prompt.")
@click.option("--generate-skill", is_flag=True, help="Also write a skill.")
@click.option("--skill-name", default="optimized-agent")
@click.option("--skills-dir", type=FOLDER, default="./generated_skills")
@click.option("--force", is_flag=True, help="Replace a skill of that name.")
@click.option("--from", "sessions", multiple=True, help="Run nothing: draw untested edits from these sessions.")
@click.option("--export-suite", "draft", type=FILE, help="With --from: write their tasks here, as a draft suite.")
@studies.study_options
def command(
    system_prompt: str,
    output: Path | None,
    generate_skill: bool,
    skill_name: str,
    skills_dir: Path,
    force: bool,
    sessions: tuple[str, ...],
    draft: Path | None,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Search for a better prompt, then test it on runs that the search never saw.

    Give one TASK, or --suite. The recommended prompt changes only if the verdict is `improved`.
    """
    from rto_mcp.api import optimize_files
    from rto_mcp.api.skills import SkillGenerator
    from rto_mcp.report.optimization import result_lines
    from rto_mcp.skills.folder import skill_folder

    is_file = os.path.isfile(system_prompt) or os.path.isfile(f"{system_prompt}/SKILL.md")  # noqa: PTH113
    is_file = is_file or (system_prompt.endswith((".md", ".txt")) and len(system_prompt.split()) == 1)
    prompt = optimize_files.read_prompt(Path(system_prompt)) if is_file else system_prompt
    if sessions or draft:
        if not sessions or options["task"] or options["suite"]:
            raise click.UsageError("--from runs nothing, so it takes no task or suite; --export-suite needs --from")
        _from_sessions(sessions, prompt, draft, as_json)
        return
    study = studies.make_study(prompt, None, **options)
    if generate_skill:
        skill_folder(skill_name, skills_dir, force)
    if dry_run:
        studies.print_plan(study, as_json)
        return
    result = studies.watched(study.optimize)
    if generate_skill and result.status == "done":
        tell(f"Wrote {SkillGenerator().generate(result, skill_name, skills_dir, force=force)}")
    if as_json:
        print_json(optimize_files.summary(result))
    else:
        print_lines(result_lines(result))
    tell(f"Artifacts are in {options['artifacts_dir']}")
    if output:
        optimize_files.write_result(output, result)
        tell(f"Wrote {output}")
    studies.finish(result.status)


def _from_sessions(sessions: tuple[str, ...], prompt: str, draft: Path | None, as_json: bool) -> None:
    from rto_mcp.api.optimize_files import edits_from, export_suite
    from rto_mcp.core.access import Access
    from rto_mcp.core.redaction import redacted
    from rto_mcp.report.optimization import format_optimization_report

    if draft:
        tasks, problems = export_suite(sessions, draft, Access())
        for problem in problems:
            tell(f"Passed over {problem}")
        tell(f"Wrote {count(tasks, 'task')} to {draft}. Give each an `expect`, and a `folder` if it needs one.")
        if as_json:
            print_json({"suite": str(draft), "tasks": tasks})
        return
    edits = redacted(edits_from(sessions, prompt, Access()))
    if as_json:
        print_json({"verdict": "untested", **edits.model_dump(mode="json")})
    else:
        print_lines([format_optimization_report(edits) if edits.diffs else "These sessions suggest no edit."])
