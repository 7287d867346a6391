from pathlib import Path

import click

from rto_mcp.cli.options import FILE, json_option, model_options, settings
from rto_mcp.cli.output import complain, print_json, print_lines, tell
from rto_mcp.core.findings import Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import read_text


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--task", "tasks", multiple=True, help="Run this task with the model, then analyse and judge the run.")
@click.option("-s", "--system-prompt", default="You are a helpful assistant.", help="The system prompt for a task.")
@click.option("--tools", "tools_file", type=FILE, help="The tools for a task.")
@click.option("--instructions", type=FILE, multiple=True, help="A file of standing instructions that the agent had.")
@click.option("--judge", is_flag=True, help="Also ask a model. This sends it the run, with secrets masked.")
@click.option("--all", "everything", is_flag=True, help="Show every finding, the hints, and each claim.")
@click.option("--fail-on", type=click.Choice(Severity, case_sensitive=False), help="Exit with 1 at this severity.")
@click.option("-o", "--output", type=FILE, help="Also write a report: FILE.html, FILE.json, or else Markdown.")
@json_option
@model_options
def command(
    sources: tuple[str, ...],
    tasks: tuple[str, ...],
    system_prompt: str,
    tools_file: Path | None,
    instructions: tuple[Path, ...],
    judge: bool,
    everything: bool,
    fail_on: Severity | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Say what went wrong in a run, with quoted proof.

    SOURCE is a file, a folder, - for standard input, a session or trace id, or `latest`, the default: the newest
    session of this folder. A sentence is a task, as with --task.
    """
    from rto_mcp.api.analyze.batch import Batch, Failure
    from rto_mcp.api.analyze.reports import write_analyses
    from rto_mcp.report.terminal import analysis_lines

    batch = Batch(settings, [*map(read_text, instructions)], judge, bool(output), system_prompt, tools_file)
    status, kept = 0, []
    for number, found in enumerate(batch.run(sources or ([] if tasks else ["latest"]), tasks)):
        if isinstance(found, Failure):
            status = max(status, found.error.exit_status)
            complain(found.error)
            if as_json:
                print_json({"source": redact(found.source), "error": redact(str(found.error))})
            continue
        if as_json:
            print_json(found.result)
        else:
            print_lines([*[""] * (number > 0), *analysis_lines(found.result, everything)])
        if fail_on and found.result.at_least(fail_on):
            status = max(status, 1)
        if output:
            kept.append(found)
    if output and kept:
        write_analyses(output, kept)
        tell(f"Wrote {output}")
    click.get_current_context().exit(status)
