"""Options that several commands share."""

import sys
from collections.abc import Callable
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
    from rto_mcp.cli.output import tell
    from rto_mcp.core.settings import load_settings

    meta = click.get_current_context().meta
    loaded = load_settings(**meta.get(__name__, {}), project_env=project_env)
    told = meta.setdefault(f"{__name__}.told", set())
    for warning in loaded.warnings:
        if warning not in told:
            told.add(warning)
            tell(f"rto: {warning}")
    return loaded


def text_of(argument: str) -> str:
    """An argument's words, or standard input for `-`. Bytes that the locale could not decode are read as UTF-8."""
    if argument == "-":
        return read_stream(sys.stdin.buffer, "standard input")
    return decode(argument.encode(errors="surrogateescape"))


def _remember(name: str, ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value is not None:
        ctx.meta.setdefault(__name__, {})[name] = value
