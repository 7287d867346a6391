from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from rto_mcp.cli import studies
from rto_mcp.cli.options import outcomes_option
from rto_mcp.cli.output import ReadingProgress, print_json, print_lines


@click.command()
@click.argument("first", metavar="A", type=click.Path(path_type=Path))
@click.argument("second", metavar="B", type=click.Path(path_type=Path))
@click.option("--task", default="", help="One task, instead of a suite.")
@click.option("--runs", is_flag=True, help="A and B are folders of recorded runs, with known outcomes.")
@outcomes_option
@click.option("--fail-on", type=click.Choice(["worse"], case_sensitive=False), help="Exit with 1 on this verdict.")
@studies.study_options
def command(
    first: Path,
    second: Path,
    runs: bool,
    outcome_files: tuple[Path, ...],
    fail_on: str | None,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Test whether prompt B is better than prompt A or, with --runs, whether its recorded runs are.

    A prompt is a file, a CLAUDE.md or a skill. The verdict is improved, worse or inconclusive.
    """
    from rto_mcp.api.optimize.files import read_prompt
    from rto_mcp.core.redaction import redacted
    from rto_mcp.report.optimization import comparison_lines

    if runs:
        _refuse_given([*options, "dry_run"])
        return _gate(_compare_runs(first, second, outcome_files, as_json), fail_on)
    if outcome_files:
        raise click.UsageError("--outcomes goes with --runs")
    study = studies.make_study(read_prompt(first), read_prompt(second), **options)
    if dry_run:
        studies.print_plan(study, as_json)
        return None
    comparison = studies.watched(study.compare)
    if as_json:
        print_json(redacted(comparison))
    else:
        print_lines(comparison_lines(comparison))
    studies.finish(comparison.status)
    return _gate(comparison.verdict, fail_on)


def _compare_runs(first: Path, second: Path, outcome_files: tuple[Path, ...], as_json: bool) -> str:
    from rto_mcp.api.compare import compare_runs
    from rto_mcp.api.outcomes import Outcomes
    from rto_mcp.core.redaction import redacted
    from rto_mcp.report.outcomes import comparison_lines

    comparison = compare_runs(first, second, Outcomes(outcome_files), ReadingProgress())
    if as_json:
        print_json(redacted(comparison))
    else:
        print_lines(comparison_lines(comparison))
    return comparison.verdict


def _refuse_given(names: list[str]) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(
                f"--runs compares what was recorded and runs nothing, so it takes no {option.opts[-1]}"
            )


def _gate(verdict: str, fail_on: str | None) -> None:
    if verdict == fail_on:
        click.get_current_context().exit(1)
