import os
from pathlib import Path

import click

from rto_mcp.cli.options import FOLDER, json_option
from rto_mcp.cli.output import print_json, print_lines, tell


@click.command()
@click.argument("words", metavar="NAME", nargs=-1)
@click.option("--artifacts-dir", type=FOLDER, help="An optimisation's folder: by default ./optimization_artifacts.")
@click.option("--from", "sessions", metavar="PATH...", multiple=True, help="Past sessions: files, folders or ids.")
@click.option("--output-dir", type=FOLDER, default="./generated_skills", show_default=True)
@click.option("--lines", is_flag=True, help="Write nothing: print lines to consider for CLAUDE.md or AGENTS.md.")
@click.option("--force", is_flag=True, help="Replace a skill of this name.")
@json_option
def command(
    words: tuple[str, ...],
    artifacts_dir: Path | None,
    sessions: tuple[str, ...],
    output_dir: Path,
    lines: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write a skill from an optimisation, or from the mistakes of past sessions. It needs no model."""
    from rto_mcp.api import skills
    from rto_mcp.core.access import Access
    from rto_mcp.skills.folder import skill_folder, write_skill

    unnamed = lines and (not words or os.path.lexists(words[0]))
    name, *more = ("", *words) if unnamed or not words else words
    if not (name or lines) or (more and not sessions) or (sessions and artifacts_dir):
        raise click.UsageError("give one NAME, and either --artifacts-dir DIR or --from PATH...")
    if not lines:
        skill_folder(name, output_dir, force)
    if sessions:
        skill = skills.skill_from_sessions([*sessions, *more], Access())
    else:
        skill = skills.skill_from_artifacts(artifacts_dir or Path("optimization_artifacts"))
    skills.worth_writing(skill)
    for reason in skill.left_out:
        tell(f"Left out {reason}")
    if lines:
        proposed = skills.proposed_lines(skill)
        tell("Proposed for CLAUDE.md or AGENTS.md. Nothing was written: review them, and add those that you want.")
        _show(as_json, [each["line"] for each in proposed], lines=proposed, proven=skill.proven)
    else:
        path = write_skill(skill, name, output_dir, force=force)
        _show(as_json, [f"Wrote {path}", skill.benefit], path=str(path), proven=skill.proven)


def _show(as_json: bool, text: list[str], **data: object) -> None:
    if as_json:
        print_json(data)
    else:
        print_lines(text)
