from pathlib import Path
from typing import TYPE_CHECKING

import click

from rto_mcp.cli.options import (
    FILE,
    fail_on_option,
    json_option,
    model_options,
    outcomes_option,
    protect_inputs,
    settings,
    text_of,
)
from rto_mcp.cli.output import complain, print_json, print_lines, tell
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import read_text

if TYPE_CHECKING:
    from rto_mcp.review.model import Review


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--task", "tasks", multiple=True, help="Run this task with the model, then analyse and judge the run.")
@click.option("-s", "--system-prompt", default="You are a helpful assistant.", help="The system prompt for a task.")
@click.option("--tools", "tools_file", type=FILE, help="The tools for a task.")
@click.option("--instructions", type=FILE, multiple=True, help="A file of standing instructions that the agent had.")
@outcomes_option
@click.option("--judge", is_flag=True, help="Have a model review the run. This sends it there, with secrets masked.")
@click.option("--findings", type=FILE, help="Check and store a reader's review: one JSON object, or - to pipe it.")
@click.option("--replace", is_flag=True, help="With --findings or --judge: take the place of the stored review.")
@click.option("--remove-review", is_flag=True, help="Forget the run's stored review.")
@click.option("--all", "everything", is_flag=True, help="Also show the leads, what was dismissed, and each claim.")
@fail_on_option
@click.option("-o", "--output", "outputs", type=FILE, multiple=True, help="Write .html, .json, .md, .xml or .sarif.")
@json_option
@model_options
def command(
    sources: tuple[str, ...],
    tasks: tuple[str, ...],
    system_prompt: str,
    tools_file: Path | None,
    instructions: tuple[Path, ...],
    outcome_files: tuple[Path, ...],
    judge: bool,
    findings: Path | None,
    replace: bool,
    remove_review: bool,
    everything: bool,
    fail_on: tuple[str, ...],
    outputs: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Say what went wrong in a run, with quoted proof.

    SOURCE is a file, a folder, - for standard input, a session or trace id, or `latest`, the default: the newest
    session of this folder. A sentence is a task, as with --task.
    """
    from rto_mcp.api.analyze.batch import Batch, UnreadSource
    from rto_mcp.api.analyze.reports import write_analyses
    from rto_mcp.api.ci import building, is_for_ci
    from rto_mcp.api.outcomes import Outcomes
    from rto_mcp.api.sources import protect_traces
    from rto_mcp.core.store import require_writable
    from rto_mcp.report.terminal import analysis_lines

    sources = sources or (() if tasks else ("latest",))
    if bool(findings) + remove_review + judge > 1 or (replace and not (findings or judge)):
        raise click.UsageError("give one of --findings, --judge and --remove-review; --replace goes with the first two")
    if (findings or remove_review) and (tasks or len(sources) > 1):
        raise click.UsageError("a review is of one run; name one SOURCE")
    protect_inputs(outputs)
    protect_traces(outputs)
    for path in outputs:
        require_writable(path)
    given, outcomes = [*map(read_text, instructions)], Outcomes(outcome_files)
    batch = Batch(
        settings,
        given,
        judge,
        bool(outputs),
        system_prompt,
        tools_file,
        replace=replace,
        outcomes=outcomes,
        on_every_core=True,
    )
    if findings:
        results = batch.hand_in(sources[0], _review(findings, sources[0]))
    else:
        results = batch.remove_review(sources[0]) if remove_review else batch.run(sources, tasks)
    status, kept = 0, []
    with building(fail_on, outputs) as build:
        for number, found in enumerate(results):
            if isinstance(found, UnreadSource):
                status = max(status, found.error.exit_status)
                build.add_unreadable(found.source, str(found.error))
                complain(found.error)
                if as_json:
                    print_json({"source": redact(found.source), "error": redact(str(found.error))})
                continue
            for note in found.notes:
                tell(note)
            if as_json:
                print_json(found.result)
            else:
                print_lines([*[""] * (number > 0), *analysis_lines(found.result, everything)])
            if trace := found.trace:
                build.add(found.result, trace.number, trace.lines_of(trace.steps))
            else:
                build.add(found.result)
            if not all(map(is_for_ci, outputs)):
                kept.append(found)
    for path in outputs:
        if kept and not is_for_ci(path):
            write_analyses(path, kept, given)
        if kept or is_for_ci(path):
            tell(f"Wrote {path}")
    click.get_current_context().exit(status if status and not build.runs else max(status, build.status()))


def _review(path: Path, source: str) -> "Review":
    from rto_mcp.review.model import read_review

    if str(path) != "-":
        return read_review(read_text(path), str(path))
    if source == "-":
        raise click.UsageError("the run and its review cannot both come from standard input")
    return read_review(text_of("-"), "standard input")
