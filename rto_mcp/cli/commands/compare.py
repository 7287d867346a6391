from pathlib import Path
from typing import Any

import click

from rto_mcp.cli import studies
from rto_mcp.cli.output import print_json, print_lines


@click.command()
@click.argument("first", metavar="A", type=click.Path(path_type=Path))
@click.argument("second", metavar="B", type=click.Path(path_type=Path))
@click.option("--task", default="", help="One task, instead of a suite.")
@studies.study_options
def command(first: Path, second: Path, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Test whether prompt B is better than prompt A.

    Each is a prompt's file, a CLAUDE.md or a skill. The verdict is improved, worse or inconclusive.
    """
    from rto_mcp.api.optimize.files import read_prompt
    from rto_mcp.core.redaction import redacted
    from rto_mcp.report.optimization import comparison_lines

    study = studies.make_study(read_prompt(first), read_prompt(second), **options)
    if dry_run:
        studies.print_plan(study, as_json)
        return
    comparison = studies.watched(study.compare)
    if as_json:
        print_json(redacted(comparison))
    else:
        print_lines(comparison_lines(comparison))
    studies.finish(comparison.status)
