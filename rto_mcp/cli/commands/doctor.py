from pathlib import Path

import click

from rto_mcp.cli.options import json_option, model_options, settings
from rto_mcp.cli.output import print_json, print_text
from rto_mcp.core.text import printable


@click.command()
@click.option("--last", type=click.IntRange(1), default=10, show_default=True, help="How many decisions to show.")
@json_option
@model_options
def command(last: int, as_json: bool) -> None:
    """Check the set-up, and show what the hooks recently decided."""
    from rto_mcp.api.install.doctor import diagnose

    diagnosis = diagnose(Path.cwd(), settings, last)
    if as_json:
        print_json(diagnosis)
        return
    lines = [f"{'ok' if check.ok else 'PROBLEM':8}{check.name:13}{check.detail}" for check in diagnosis.checks]
    lines += ["", f"Recent hook decisions ({diagnosis.journal}):" if diagnosis.decisions else "No hook has run yet."]
    for decision in diagnosis.decisions:
        when = f"{decision.time.astimezone():%m-%d %H:%M:%S}"
        rules = f"{', '.join(decision.rules)}: " if decision.rules else ""
        lines.append(
            f"{when}  {decision.session[:8]:8}  {decision.event:13}  {decision.action:9}  {rules}{decision.reason}"
        )
    print_text(printable("\n".join(lines)))
