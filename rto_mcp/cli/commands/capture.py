from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rto_mcp.cli.options import FILE, FOLDER, json_option, model_options, protect_inputs, settings, text_of
from rto_mcp.cli.output import print_json, print_lines, tell
from rto_mcp.cli.studies import number

if TYPE_CHECKING:
    from rto_mcp.core.trace import Trace
    from rto_mcp.llm.budget import Budget

STEP_CHARACTERS = 2000


@click.command()
@click.argument("task")
@click.option("-s", "--system-prompt", default="", help="The agent's system prompt.")
@click.option("--tools", "tools_file", type=FILE, help="A JSON file of MCP servers or canned tools.")
@click.option("--toolset", default="", help="One toolset, server or agent of that file.")
@click.option("--claude-code", "folder", type=FOLDER, help="Make Claude Code the agent, working in this folder.")
@click.option("--allow", "allowed", multiple=True, help="A tool that Claude Code may use, such as Read or Bash.")
@number("--max-turns", default=10, help="Turns for the run.")
@number("--max-tokens", default=16_000, help="Tokens for each reply, thinking included.")
@click.option("-o", "--output", type=FILE, help="Also write the trace here: Markdown for .md or .txt, else JSON.")
@json_option
@model_options
def command(
    task: str,
    system_prompt: str,
    tools_file: Path | None,
    toolset: str,
    folder: Path | None,
    allowed: tuple[str, ...],
    max_turns: int,
    max_tokens: int,
    output: Path | None,
    as_json: bool,
) -> None:
    """Run an agent on TASK and record its thinking, calls and answer. - reads TASK from standard input."""
    from rto_mcp.api.capture import capture_task, claude_code
    from rto_mcp.capture.loop import Listener
    from rto_mcp.core.store import require_writable
    from rto_mcp.core.sync import run_sync
    from rto_mcp.llm.budget import Budget

    if (folder and tools_file) or (allowed and not folder):
        raise click.UsageError("--allow goes with --claude-code, which replaces --tools")
    task, tools = text_of(task), claude_code(folder, allowed) if folder else tools_file
    listener = Listener(on_call=lambda name, _: tell(f"calling {name}"))
    if output:
        protect_inputs([output], "task", "system_prompt")
        require_writable(output)
    chosen = settings()
    budget = Budget.under(chosen.limits)
    show = partial(_show, budget=budget, output=output, as_json=as_json)
    run_sync(capture_task, chosen, task, system_prompt, tools, toolset, max_turns, max_tokens, listener, show, budget)


def _show(trace: "Trace", budget: "Budget", output: Path | None, as_json: bool) -> None:
    from rto_mcp.api.capture import write_trace
    from rto_mcp.api.stored import exported, trace_file
    from rto_mcp.core.pricing import describe
    from rto_mcp.report.terminal import step_lines

    if as_json:
        print_json(exported(trace))
    else:
        print_lines(step_lines(trace.steps, STEP_CHARACTERS))
    for warning in trace.warnings:
        tell(f"warning: {warning}")
    ending = "Completed" if trace.success else "Not completed"
    reason = f": {trace.error}" if trace.error and trace.steps[-1].marker != "api_error" else ""
    next_step = f" Next: rto analyze {trace.session_id}" if trace_file(trace.session_id) else ""
    cost = budget.spent.describe() if budget.calls else describe(trace.model, trace.usage, settings().limits.prices)
    tell(f"{ending}{reason}. {trace.model}: {cost}.{next_step}")
    if output:
        write_trace(output, trace)
