"""Prompts are Markdown files beside the code that uses them, with `{{ name }}` where a value goes."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template


def render(path: Path, /, **values: object) -> str:
    """Fill in a Jinja template. A missing variable is an error, and values are never read as templates."""
    return _template(path).render(values).strip()


@cache
def _template(path: Path) -> Template:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(path.read_text(encoding="utf-8"))
