"""What `rto install` and `rto uninstall` share."""

from typing import TYPE_CHECKING

import click

from rto_mcp.cli.output import print_text

if TYPE_CHECKING:
    from rto_mcp.api.install import FileChange

dry_run_option = click.option("--dry-run", is_flag=True, help="List the changes without making them.")


def print_changes(changes: "list[FileChange]", dry_run: bool, done: str, nothing_to_do: str) -> None:
    for change in changes:
        backup = f" as {change.path.name}.bak" if change.action == "back up" else ""
        print_text(f"{'would ' if dry_run else ''}{change.action} {change.path}{backup}")
    print_text(nothing_to_do if not changes else "Dry run: nothing was changed." if dry_run else done)
