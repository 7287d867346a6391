from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from rto_mcp.cli import studies
from rto_mcp.cli.options import FILE, FOLDER, outcomes_option, protect_inputs
from rto_mcp.cli.output import print_json, print_lines, tell
from rto_mcp.core.text import count

if TYPE_CHECKING:
    from rto_mcp.api.optimize import Study


@click.command()
@click.argument("task", default="")
@click.option("-s", "--system-prompt", metavar="PROMPT", default="You are a helpful assistant.", help="Text or file.")
@studies.number("--max-iterations", default=5, help="Prompts to try, the original included.")
@studies.number("--min-score", "min_score_threshold", default=80, kind=float, help="Stop searching at this score.")
@studies.number("--convergence-threshold", default=5, kind=float, help="Stop when the score moves less than this.")
@studies.number("--max-prompt-growth", default=5, kind=float, help="How many times longer a rewrite may be.")
@click.option("--lock", "locked", multiple=True, help="A passage that every rewrite must keep.")
@studies.number("--holdout", help="Tasks to keep for the proof: by default half.")
@studies.number("--seed", default=0, help="For the split and the search.")
@click.option("--search", type=click.Choice(["plain", "gepa"]), default="plain", help="Which search to use.")
@click.option("--artifacts-dir", type=FOLDER, metavar="DIR", default="./optimization_artifacts", show_default=True)
@click.option("-o", "--output", type=FILE, help="Also write FILE.html, FILE.json, or else the recommended prompt.")
@click.option("--generate-skill", is_flag=True, help="Also write a skill.")
@click.option("--skill-name", metavar="NAME", default="optimized-agent", show_default=True)
@click.option("--skills-dir", type=FOLDER, metavar="DIR", default="./generated_skills", show_default=True)
@click.option("--force", is_flag=True, help="Replace a skill of that name.")
@click.option("--from", "sessions", metavar="PATH", multiple=True, help="Past sessions. Alone, it runs nothing.")
@click.option("--replay", is_flag=True, help="With --from: test on the moments of those sessions that went wrong.")
@outcomes_option
@studies.number("--faults", default=3, help="With --replay: the most faults to take from one session.")
@click.option("--beside/--instead", default=None, help="With --replay: add the prompt to the runs' own, or replace it.")
@click.option("--candidate", metavar="PROMPT", help="Test this rewrite, as text or a file, and search for none.")
@click.option("--add", "addition", metavar="LINES", help="The same, for the prompt with lines or a skill added.")
@click.option("--lesson", metavar="ID", help="The same, with a lesson of `rto lessons` added.")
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
    replay: bool,
    draft: Path | None,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Search for a better prompt, then test it on runs that the search never saw.

    Give one TASK, --suite, or --replay with --from. The recommended prompt changes only if the verdict is `improved`.
    """
    from rto_mcp.api.optimize import files as optimize_files
    from rto_mcp.api.skills import SkillGenerator
    from rto_mcp.core.store import require_writable
    from rto_mcp.report.optimization import result_lines
    from rto_mcp.skills.folder import skill_folder
    from rto_mcp.skills.skill import from_optimization

    if (replay or draft) and not sessions:
        raise click.UsageError("--replay and --export-suite need --from")
    if sessions and (options["task"] or options["suite"] or (replay and draft)):
        raise click.UsageError("--from takes no task or suite, and only one of --replay and --export-suite")
    if not replay and any(map(_is_given, ("outcome_files", "faults", "beside"))):
        raise click.UsageError("--outcomes, --faults, --beside and --instead need --replay")
    if sessions and not replay and any(map(_is_given, ("candidate", "addition", "lesson"))):
        raise click.UsageError("to test a change on past sessions, add --replay")
    if sessions and not replay:
        _from_sessions(sessions, optimize_files.given_prompt(system_prompt), draft, as_json)
        return
    if generate_skill:
        require_writable(skill_folder(skill_name, skills_dir, force), folder=True)
    if output:
        _check_output(output, options["artifacts_dir"], skills_dir / skill_name if generate_skill else None)
    study = _study(system_prompt, sessions, **options)
    if dry_run:
        studies.print_plan(study, as_json)
        return
    result = studies.watched(study.optimize)
    if generate_skill and result.status == "done":
        teaches = from_optimization(result).practices
        path = SkillGenerator().generate(result, skill_name, skills_dir, force=force) if teaches else ""
        tell(f"Wrote {path}" if path else "The runs have nothing to teach, so no skill was written.")
    if as_json:
        print_json(optimize_files.summary(result))
    else:
        print_lines(result_lines(result))
    if result.iterations or result.status != "outage":
        tell(f"Artifacts are in {options['artifacts_dir']}")
    if output:
        optimize_files.write_result(output, result)
        tell(f"Wrote {output}")
    studies.finish(result.status)


def _check_output(output: Path, artifacts: Path, skill: Path | None) -> None:
    """The recommended prompt may take the place of the file that held the original."""
    from rto_mcp.api.optimize.files import require_apart
    from rto_mcp.api.sources import protect_traces
    from rto_mcp.core.store import require_writable

    is_prompt = output.suffix.lower() not in (".html", ".htm", ".json")
    protect_inputs([output], *["system_prompt"] * is_prompt)
    protect_traces([output])
    require_apart(output, artifacts, skill)
    require_writable(output)


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


def _study(
    system_prompt: str,
    sessions: tuple[str, ...],
    outcome_files: tuple[Path, ...],
    faults: int,
    beside: bool | None,
    candidate: str | None,
    addition: str | None,
    lesson: str | None,
    **options: Any,
) -> "Study":
    from rto_mcp.api.optimize.files import given_prompt, given_rival, is_instructions, lesson_line
    from rto_mcp.api.optimize.recorded import Sessions
    from rto_mcp.core.access import Access

    if [candidate, addition, lesson].count(None) < 2:
        raise click.UsageError("give only one of --candidate, --add and --lesson")
    addition = addition if lesson is None else lesson_line(lesson, sessions, Access())
    prompt, limits = given_prompt(system_prompt), (options["max_prompt_growth"], options["locked"])
    if not sessions:
        return studies.make_study(prompt, given_rival(prompt, candidate, addition, *limits), **options)
    read = Sessions.read(sessions, Access(), outcome_files)
    beside = True if beside is None and is_instructions(system_prompt) else beside
    placing = read.placing(prompt if _is_given("system_prompt") else None, beside)
    rival = given_rival(placing.original, candidate, addition, *limits)
    return studies.make_replay(read, placing, rival, faults, **options)


def _from_sessions(sessions: tuple[str, ...], prompt: str, draft: Path | None, as_json: bool) -> None:
    from rto_mcp.api.optimize.files import edits_from, export_suite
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
