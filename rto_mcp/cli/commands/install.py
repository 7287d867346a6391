from contextlib import suppress
from pathlib import Path

import click

from rto_mcp.cli.changes import dry_run_option, print_changes
from rto_mcp.cli.output import tell
from rto_mcp.core.errors import InputError


@click.command()
@click.argument("client")
@click.option("--save-key", is_flag=True, help="Copy the model's key from the environment to rto's own private .env.")
@dry_run_option
def command(client: str, save_key: bool, dry_run: bool) -> None:
    """Set rto up in CLIENT: claude-code, codex or gemini."""
    from rto_mcp.api.install import install
    from rto_mcp.api.install.clients import find_client
    from rto_mcp.api.install.doctor import what_server_lacks
    from rto_mcp.api.install.trust import left_to_user
    from rto_mcp.core.settings import load_settings

    changes = install(client, dry_run, save_key=save_key)
    print_changes(changes, dry_run, "Installed. Start a new session to use it.", "Already installed.")
    for step in [] if dry_run else left_to_user(find_client(client), Path.cwd()):
        tell(f"{step}.")
    with suppress(InputError):  # faulty settings are for `rto doctor` to name
        if not dry_run and (lack := what_server_lacks(find_client(client), load_settings(project_env=False))):
            tell(f"The server needs no model to analyse a run. For capturing and judging, note that {lack}.")
