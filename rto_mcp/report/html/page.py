"""What every page shares. Each value is masked and escaped, and the page's policy admits only its own code."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from rto_mcp.core.redaction import masked_line, redact
from rto_mcp.core.text import count, printable
from rto_mcp.report import lessons, outcomes, scans, story, wording

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **values: object) -> str:
    style, script = (Markup((_TEMPLATES / name).read_text(encoding="utf-8")) for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return _environment().get_template(template).render(style=style, script=script, policy=Markup(policy), **values)


def masked(text: str) -> str:
    return printable(redact(text))


def _prose(text: str) -> Markup:
    """A sentence of rto's, with what stands between backticks set as code."""
    parts = masked(text).split("`")
    if len(parts) % 2 == 0:
        return escape("`".join(parts))
    return Markup().join(Markup("<code>%s</code>") % part if odd % 2 else part for odd, part in enumerate(parts))


def _finalize(value: object) -> object:
    if isinstance(value, float):
        return round(value, 2)
    return masked(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _digest(code: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        prose=_prose,
        line=masked_line,
        number="{:,}".format,
        counted=count,
        amount=scans.amount,
        money=scans.money,
        duration=story.duration,
        dollars=story.dollars,
        total=lambda items, name: sum(getattr(item, name) or 0 for item in items),
    )
    environment.globals.update(wording=wording, scans=scans, story=story, outcomes=outcomes, lessons=lessons)
    return environment
