"""The `rto` command. Each subcommand is a file in `commands/`, imported when it is used."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from pathlib import Path
from typing import Any

import click

from rto_mcp import __version__
from rto_mcp.cli.options import model_options
from rto_mcp.core.errors import RtoError

YOUNG_OBJECTS = 100_000
"""New objects between two garbage collections. At Python's default of 700, collecting takes a twentieth of a run."""


class Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        gc.set_threshold(YOUNG_OBJECTS)
        atexit.register(gc.freeze)  # the last collection would only free what the system is about to
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        folder = str(Path(__file__).with_name("commands"))
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules([folder])]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.commands.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (RtoError, MemoryError) as error:
            from rto_mcp.cli.output import complain

            failure = error if isinstance(error, RtoError) else RtoError("out of memory; split the input, or free some")
            complain(failure)
            ctx.exit(failure.exit_status)
        except KeyboardInterrupt:
            ctx.exit(130)  # click would give 1, which here means that --fail-on was reached


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="rto")
@model_options
def main() -> None:
    """Find out why an AI agent went wrong, with quoted proof. Start with `rto demo` or `rto analyze`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
