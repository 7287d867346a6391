"""Options that several commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from rto_mcp.core.errors import LimitError
from rto_mcp.core.text import MAX_TEXT_FILE

if TYPE_CHECKING:
    from rto_mcp.core.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line, and nothing else.")


def model_options(command: F) -> F:
    """The flags that choose a model. They may stand before or after the subcommand; `settings()` reads them."""
    flags: list[tuple[str, Any, str]] = [
        ("--env-file", FILE, "Read settings from this file instead of ./.env."),
        ("--api-key", click.STRING, "The provider's key. RTO_API_KEY keeps it out of your shell history."),
        ("--base-url", click.STRING, "The address of the model server."),
        ("--model", click.STRING, "The model's name."),
        ("--provider", click.STRING, "anthropic, minimax, openai, xai or claude-cli."),
    ]
    for flag, kind, text in flags:
        command = click.option(flag, type=kind, help=text, expose_value=False, callback=_remember)(command)
    return command


def settings(*, project_env: bool = True) -> "Settings":
    """The settings for the running command."""
    from rto_mcp.core.settings import load_settings

    return load_settings(**click.get_current_context().meta.get(__name__, {}), project_env=project_env)


def text_of(argument: str) -> str:
    """An argument's words, or standard input for `-`. Bytes that the locale could not decode are read as UTF-8."""
    data = sys.stdin.buffer.read(MAX_TEXT_FILE + 1) if argument == "-" else argument.encode(errors="surrogateescape")
    if len(data) > MAX_TEXT_FILE:
        raise LimitError(f"standard input is over the limit of {MAX_TEXT_FILE >> 20} MB")
    return data.decode("utf-8-sig", "replace")


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value is not None:
        ctx.meta.setdefault(__name__, {})[option.name] = value
