from pathlib import Path

import click

from rto_mcp.cli.options import json_option, outcomes_option
from rto_mcp.cli.output import print_json, print_lines, print_text

STEP_CHARACTERS = 600


@click.command()
@click.argument("source", default="latest")
@click.option("--steps", metavar="LIST", help="Only these steps, in full: 3,7,20-25 (from 0), user or system.")
@click.option("--outline", is_flag=True, help="Print the run as a reviewer reads it, with the questions to answer.")
@click.option("--find", metavar="TEXT", help="Print the places where these words occur. OR separates alternatives.")
@click.option("--full", is_flag=True, help="Do not shorten long steps.")
@outcomes_option
@json_option
def command(
    source: str,
    steps: str | None,
    outline: bool,
    find: str | None,
    full: bool,
    outcome_files: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Print a run's steps, with secrets masked.

    SOURCE is a file, - for standard input, a session or trace id, or `latest`. With --json the output is rto's saved
    format, which every command reads.
    """
    from rto_mcp.api import sources
    from rto_mcp.api.outcomes import Outcomes
    from rto_mcp.api.outline import find_in_source, listed_steps, outline_source
    from rto_mcp.api.stored import exported
    from rto_mcp.core.selection import Selection
    from rto_mcp.report.terminal import step_lines

    if (outline or find is not None) and (as_json or full):
        raise click.UsageError("--outline and --find print plain text, and go with neither --json nor --full")
    outcomes = Outcomes(outcome_files)
    if find is not None:
        return print_lines(block.text for block in find_in_source(source, find, steps or ""))
    if outline:
        return print_lines(block.text for block in outline_source(source, steps or "", None, outcomes).for_reader())
    if steps and not as_json:
        return print_lines(step_lines(listed_steps(source, steps), None))
    wanted = Selection.parse(steps) if steps else None
    traces = sources.load_traces(source)
    for number, trace in enumerate(traces, 1):
        if as_json:
            print_json(exported(outcomes.graded(trace), wanted))
            continue
        if len(traces) > 1:
            print_text(click.style(f"Run {number} of {len(traces)}", underline=True))
        print_lines(step_lines(trace.steps, None if full else STEP_CHARACTERS))
