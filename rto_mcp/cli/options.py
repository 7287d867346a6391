"""Options that several commands share."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from rto_mcp.core.text import decode, read_stream

if TYPE_CHECKING:
    from rto_mcp.core.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line, and nothing else.")
outcomes_option = click.option(
    "--outcomes", "outcome_files", type=FILE, multiple=True, help="Which runs passed: JSON Lines or CSV."
)
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["low", "medium", "high", "critical", "failed"], case_sensitive=False),
    multiple=True,
    help="Exit with 1 on a finding of this severity, or on a run that failed its task.",
)


def model_options(command: F, model_flag: str = "--model") -> F:
    """The flags that choose a model. They may stand before or after the subcommand; `settings()` reads them."""
    flags: list[tuple[str, Any, str]] = [
        ("--env-file", FILE, "Read settings from this file instead of ./.env."),
        ("--api-key", click.STRING, "The provider's key. RTO_API_KEY keeps it out of your shell history."),
        ("--base-url", click.STRING, "The address of the model server."),
        ("--model", click.STRING, "The model's name."),
        ("--provider", click.STRING, "anthropic, minimax, openai, openrouter, xai or claude-cli."),
    ]
    for flag, kind, text in flags:
        remember = partial(_remember, flag[2:].replace("-", "_"))
        name = model_flag if flag == "--model" else flag
        command = click.option(name, type=kind, help=text, expose_value=False, callback=remember)(command)
    return command


def settings(*, project_env: bool = True) -> "Settings":
    """The settings for the running command."""
    from rto_mcp.cli.output import warn_once
    from rto_mcp.core.settings import load_settings

    meta = click.get_current_context().meta
    loaded = load_settings(**meta.get(__name__, {}), project_env=project_env)
    warn_once(loaded.warnings)
    return loaded


def protect_inputs(outputs: Iterable[Path], *but: str) -> None:
    """Refuse an output that is a file which the command was given, under any parameter `but` those named."""
    context = click.get_current_context()
    given = {**context.params, "env_file": context.meta.get(__name__, {}).get("env_file", ".env")}
    values = (value for name, value in given.items() if name not in ("output", "outputs", *but))
    inputs = [each for value in values for each in (value if isinstance(value, tuple) else [value])]
    for path in filter(os.path.isfile, outputs):
        if any(isinstance(each, str | Path) and os.path.isfile(each) and path.samefile(each) for each in inputs):  # noqa: PTH113
            raise click.UsageError(f"{path} is an input of this command; choose another name for the output")


def text_of(argument: str) -> str:
    """An argument's words, or standard input for `-`. Bytes that the locale could not decode are read as UTF-8."""
    if argument == "-":
        return read_stream(sys.stdin.buffer, "standard input")
    return decode(argument.encode(errors="surrogateescape"))


def _remember(name: str, ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value is not None:
        ctx.meta.setdefault(__name__, {})[name] = value
