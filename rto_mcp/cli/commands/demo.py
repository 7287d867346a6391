import click

from rto_mcp.cli.options import json_option
from rto_mcp.cli.output import print_json, print_lines, print_text


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Analyse a bundled run, in which an agent says that tests pass when they do not."""
    from rto_mcp.api.analyze import DEMO, analyze_source
    from rto_mcp.report.terminal import analysis_lines

    [result] = analyze_source(str(DEMO))
    if as_json:
        print_json(result)
    else:
        print_lines(analysis_lines(result.model_copy(update={"source": DEMO.name})))
        print_text("\nThat was an invented session. For your own, run `rto analyze` in a project's folder.")
