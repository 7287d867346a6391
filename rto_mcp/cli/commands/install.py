import click

from rto_mcp.cli.changes import dry_run_option, print_changes


@click.command()
@click.argument("client")
@dry_run_option
def command(client: str, dry_run: bool) -> None:
    """Set rto up in CLIENT: claude-code, codex or gemini."""
    from rto_mcp.api.install import install

    changes = install(client, dry_run)
    print_changes(changes, dry_run, "Installed. Start a new session to use it.", "Already installed.")
