"""SKILL.md and its references, in which any text stays text."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime

import yaml

from rto_mcp.core.redaction import redact, redact_value
from rto_mcp.core.store import FORMAT_VERSION
from rto_mcp.core.text import shorten
from rto_mcp.skills.lines import forbids
from rto_mcp.skills.skill import Skill

LONGEST_DESCRIPTION = 1024
LONGEST_LINE = 800
REFERENCES = ("optimization_summary.json", "optimized_prompt.txt", "patterns_found.json")

_CODE = re.compile(r"(?<!`)(`[^`]++`)(?!`)")
_IMPORT = re.compile(r"(?<!\w)@")
_MARKUP = re.compile(r"[\\`<\[\]]|(?<!\w)@|^[#>=~|+-]")


def files(skill: Skill, name: str, title: str | None = None) -> dict[str, str]:
    """Each file's text, by its path in the skill's folder."""
    now = datetime.now(UTC)
    summary = {"rto": "skill", "format_version": FORMAT_VERSION, **skill.summary, "proven": skill.proven}
    findings = [{"finding": number, **each.model_dump()} for number, each in enumerate(skill.findings, 1)]
    prompt = None if skill.prompt is None else redact(skill.prompt)
    references = (_json(summary | {"generated_at": now.isoformat(timespec="seconds")}), prompt, _json(findings))
    written = {
        f"references/{file}": text for file, text in zip(REFERENCES, references, strict=True) if text is not None
    }
    return written | {"SKILL.md": _page(skill, name, title or name.replace("-", " ").title(), now)}


def line(text: str) -> str:
    """One line of Markdown that keeps its code spans, and can open no link, tag, import or command."""
    parts = _CODE.split(shorten(redact(text), LONGEST_LINE))
    parts[::2] = [_MARKUP.sub(r"\\\g<0>", part) for part in parts[::2]]
    return _no_command("".join(parts))


def _no_command(text: str) -> str:
    """In a skill, Claude Code would run !`this`, and a block that opens with ```!."""
    return text.replace("!`", "! `").replace("```!", "``` !")


def _page(skill: Skill, name: str, title: str, now: datetime) -> str:
    taught = {
        each.text: line(each.text) + f" (finding {each.finding})" * bool(each.finding) for each in skill.practices
    }
    avoid = [shown for text, shown in taught.items() if forbids(text)]
    practices = [shown for text, shown in taught.items() if not forbids(text)]
    facts = [
        f"Benefit: {skill.benefit}",
        f"Source: {skill.source}, {now:%Y-%m-%d}. The findings are in references/patterns_found.json.",
    ]
    sections = [
        f"---\n{_front_matter(skill, name)}---",
        f"# {line(title)}",
        f"## Patterns to Avoid\n\n{_bullets(avoid)}",
        f"## Recommended Practices\n\n{_bullets(practices)}",
        f"## Skill Metadata\n\n{_bullets(facts)}",
    ]
    return "\n\n".join(sections) + "\n"


def _front_matter(skill: Skill, name: str) -> str:
    """Some loaders end the front matter at any `---`, some refuse angle brackets in it, and none reads escapes."""
    text = redact(skill.description)
    text = _IMPORT.sub("＠", _no_command(shorten(text, LONGEST_DESCRIPTION * 2)))
    description = re.sub("-{3,}", "-", shorten(text, LONGEST_DESCRIPTION)).replace("<", "‹").replace(">", "›")
    return yaml.safe_dump({"name": name, "description": description}, allow_unicode=True, sort_keys=False, width=10_000)


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {each}" for each in lines) or "None."


def _json(value: object) -> str:
    return json.dumps(redact_value(value), ensure_ascii=False, indent=1) + "\n"
