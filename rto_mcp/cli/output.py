"""What commands print. Results go to stdout; progress and errors go to stderr."""

import json
from collections.abc import Iterable
from typing import Any

import click
from pydantic import BaseModel

from rto_mcp.core.redaction import redact
from rto_mcp.core.text import printable


def print_json(value: BaseModel | dict[str, Any]) -> None:
    """One line of ASCII, which survives any locale and cannot drive a terminal."""
    click.echo(json.dumps(value.model_dump(mode="json") if isinstance(value, BaseModel) else value))


def print_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines))


def tell(message: str) -> None:
    click.echo(printable(redact(message)), err=True)


def complain(error: Exception) -> None:
    tell(f"rto: {error}")
