"""What commands print. Results go to stdout; progress and errors go to stderr."""

import json
import os
import sys
import time
from collections.abc import Iterable
from typing import Any

import click
from pydantic import BaseModel

from rto_mcp.core.errors import StoreError
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import printable

CLOSED_PIPE = 141
"""What a shell reports for a program that SIGPIPE ended. Click would use 1, which here means `--fail-on`."""


def print_json(value: BaseModel | dict[str, Any]) -> None:
    """One line of ASCII, which survives any locale and cannot drive a terminal."""
    print_text(json.dumps(value.model_dump(mode="json") if isinstance(value, BaseModel) else value))


def print_lines(lines: Iterable[str]) -> None:
    print_text("\n".join(lines))


def print_text(text: str) -> None:
    try:
        click.echo(text)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail again
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        raise StoreError(f"cannot write to standard output: {error.strerror}") from error


def tell(message: str) -> None:
    click.echo(printable(redact(message)), err=True)


def warn_once(warnings: Iterable[str]) -> None:
    told = click.get_current_context().meta.setdefault(f"{__name__}.told", set())
    for warning in warnings:
        if warning not in told:
            told.add(warning)
            tell(f"rto: {warning}")


def complain(error: Exception) -> None:
    tell(f"rto: {error}")


class ReadingProgress:
    """One line that is rewritten on a terminal; elsewhere, a line every few seconds."""

    def __init__(self) -> None:
        self._shown = time.monotonic()

    def __call__(self, done: int, total: int) -> None:
        live = sys.stderr.isatty()
        if done == total or time.monotonic() - self._shown > (0.1 if live else 5):
            self._shown = time.monotonic()
            click.echo("\r" * live + f"Read {done:,} of {total:,} files", nl=done == total or not live, err=True)
