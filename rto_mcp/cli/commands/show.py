import click

from rto_mcp.cli.options import json_option
from rto_mcp.cli.output import print_json, print_lines, print_text

STEP_CHARACTERS = 600


@click.command()
@click.argument("source", default="latest")
@click.option("--steps", metavar="A-B", help="Only these steps, in full. They count from 0.")
@click.option("--full", is_flag=True, help="Do not shorten long steps.")
@json_option
def command(source: str, steps: str | None, full: bool, as_json: bool) -> None:
    """Print a run's steps, with secrets masked.

    SOURCE is a file, - for standard input, a session or trace id, or `latest`. With --json the output is rto's saved
    format, which every command reads.
    """
    from rto_mcp.api import sources
    from rto_mcp.api.stored import exported
    from rto_mcp.report.terminal import step_lines

    wanted = sources.step_range(steps) if steps else None
    if wanted and not as_json:
        print_lines(step_lines(sources.load_steps(source, wanted), None))
        return
    traces = sources.load_traces(source)
    for number, trace in enumerate(traces, 1):
        if as_json:
            print_json(exported(trace, wanted))
            continue
        if len(traces) > 1:
            print_text(click.style(f"Run {number} of {len(traces)}", underline=True))
        print_lines(step_lines(trace.steps, None if full else STEP_CHARACTERS))
