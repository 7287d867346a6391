import click

from rto_mcp.cli.changes import dry_run_option, print_changes


@click.command()
@click.argument("client")
@dry_run_option
def command(client: str, dry_run: bool) -> None:
    """Undo `rto install CLIENT`. Stored traces and results are kept."""
    from rto_mcp.api.install import uninstall

    print_changes(uninstall(client, dry_run), dry_run, "Uninstalled.", "Not installed.")
