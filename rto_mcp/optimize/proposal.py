"""Find the new prompt in a rewriter's reply: as JSON, between markers, or in a code block. It is whole or absent."""

import json
import math
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from rto_mcp.core.text import well_formed
from rto_mcp.llm.blocks import split_thinking
from rto_mcp.optimize.results import OptimizationResult, PromptDiff

_BETTER = "optimi[sz]ed|improved|new|revised|rewritten|updated"
_NAME = rf"(?:(?:{_BETTER})[ _-]?)?(?:system[ _-]?)?prompt"
_PAD = r"[ \t#*=<>\[\]-]{0,20}+"
_RULE = r"[ \t]*+[=<\[-]{3}[ \t=<\[-]{0,20}+"  # the start of a marker that is no Markdown heading
_OTHER_KEYS = "diffs|key_changes|predicted_improvement|confidence"
_PROSE = ("", "text", "txt", "plain", "plaintext", "markdown", "md", "prompt", "system", "xml")

_OBJECT_START = re.compile(r'\{\s*+"')
_PROMPT_FIELD = re.compile(rf'(?i)"{_NAME}"\s*+:\s*+"')
_FIELD_END = re.compile(rf'(?<!\\)"\s*+(?:,\s*+"(?:{_OTHER_KEYS})"\s*+:|,?\s*+\}}\s*+(?:```\s*+)?\Z)')
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})++|\\["\\/nrt]')

_TAG = re.compile(rf"(?i)(?<![<\[])[<\[]({_NAME}|(?:{_BETTER})[ _-]instructions?)[>\]]")
_BEGIN = re.compile(
    rf"""(?imx)^{_PAD}(?:(?:begin|start)[ _](?:of[ _])?{_NAME}|{_NAME}[ _](?:begin|start)){_PAD}$
      | ^{_RULE}{_NAME}{_PAD}$
      | ^<<<$
      | \bBEGIN_PROMPT\b"""
)
_END = re.compile(
    rf"""(?imx)^{_PAD}(?:end(?:[ _]of)?(?:[ _]{_NAME})?|{_NAME}[ _]end|/{_NAME}){_PAD}$
      | ^(?:{_NAME})?>>>$
      | \bEND_PROMPT\b"""
)
_HEADING = re.compile(
    rf"(?im)^{_PAD}(?:here(?: is|'s) (?:the|an|my) )?(?={_BETTER}){_NAME}(?:\*{{0,2}}:\*{{0,2}}|{_PAD}$)"
)
_COMMENTARY = re.compile(rf"(?im)^{_PAD}(?:key changes|changes made|end[ _](?:of )?{_NAME}){_PAD}(?::|$)")
_FENCE = re.compile(r"^(`{3,}+|~{3,}+)(.*)$", re.MULTILINE)
_ROLE = re.compile(r"You are (?:an?|the) ")
_SPEAKS_OF_IT = re.compile(r"(?i)prompt|instruction|version|rewrit")


def read_proposal(text: str, original: str) -> OptimizationResult | None:
    """None when the reply holds no prompt, or only the start of one."""
    text = "".join(block.text for block in split_thinking(text.replace("\r\n", "\n")) if block.kind == "text")
    field, tag = _outermost(_PROMPT_FIELD, text), _outermost(_TAG, text)
    marker = tag or _outermost(_BEGIN, text)
    if _is_bare(text, original) and not any(map(_is_named_better, (field, marker, _HEADING.search(text)))):
        fields = {"prompt": _before_commentary(text)}
    elif field and not (marker and marker.start() < field.start()):
        fields = _from_json(text, field)
    elif marker:
        fields = {"prompt": _between(text, marker) or _under_heading(text)}
    else:
        fields = {"prompt": _under_heading(text) or _introduced(_without_quotation(text, original))}
    if not (prompt := _prompt_among(fields).strip()):
        return None
    return OptimizationResult(
        original_prompt=original,
        optimized_prompt=well_formed(prompt),
        diffs=[_diff(item) for item in _listed(fields.get("diffs")) if isinstance(item, dict)],
        key_changes=[well_formed(str(item)) for item in _listed(fields.get("key_changes"))],
        predicted_improvement=_number(fields.get("predicted_improvement")),
        confidence=min(1.0, max(0.0, _number(fields.get("confidence")))),
    )


def _is_bare(text: str, original: str) -> bool:
    """Whether the reply is the prompt itself: it opens as the old one did, or by giving a role."""
    opening = original.strip().partition("\n")[0]
    keeps_opening = len(opening.split()) > 2 and opening[0].isalpha() and text.lstrip().startswith(opening)
    return keeps_opening or bool(_ROLE.match(text.lstrip()))


def _is_named_better(match: re.Match[str] | None) -> bool:
    return bool(match and re.search(_BETTER, match[0], re.IGNORECASE))


def _prompt_among(fields: dict[str, Any]) -> str:
    """Beside `new_prompt`, a plain `prompt` is the old one."""
    keys = [key for key, value in fields.items() if isinstance(value, str) and re.fullmatch(_NAME, key.lower())]
    return str(fields[max(keys, key=lambda key: bool(re.match(_BETTER, key.lower())))]) if keys else ""


def _outermost(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """A plain `<prompt>` or `"prompt":` in the midst of a block may be an example inside the new prompt."""
    if (match := pattern.search(text)) is None or _is_named_better(match):
        return match
    opening = _FENCE.search(text, 0, match.start()) or _HEADING.search(text, 0, match.start())
    return None if opening and text[opening.end() : match.start()].lstrip()[:1] not in ("", "{") else match


def _without_quotation(text: str, original: str) -> str:
    """A reply may show the old prompt in a block before the new one."""
    before, quoted, after = text.partition(f"\n{original.strip()}\n```\n")
    return after if quoted and _FENCE.fullmatch(before.rpartition("\n")[2]) and _in_block(after) else text


def _from_json(text: str, field: re.Match[str]) -> dict[str, Any]:
    for start in islice(_OBJECT_START.finditer(text), 20):
        with suppress(ValueError, RecursionError):
            value: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
            if _prompt_among(value):
                return value
    # Broken JSON, as a rule from a bare quotation mark. A repair would end the prompt there; the next key does not.
    end = _FIELD_END.search(text, field.end())
    if end is None:
        return {}
    return {"prompt": _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text[field.end() : end.start()])}


def _between(text: str, marker: re.Match[str]) -> str:
    """Up to the last closing marker, since the prompt may itself speak of one."""
    closing = re.compile(rf"(?i)[<\[]/{re.escape(marker[1])}[>\]]") if marker.re is _TAG else _END
    ends = list(closing.finditer(text, marker.end()))
    return _unwrapped(text[marker.end() : ends[-1].start()]) if ends else ""


def _under_heading(text: str) -> str:
    """A line that is only a tag is no heading: a tag that is never closed means that the prompt was cut short."""
    if not (heading := _HEADING.search(text)) or _TAG.search(heading[0]):
        return ""
    rest = text[heading.end() :].strip()
    return _in_block(rest) if _FENCE.match(rest) else _before_commentary(rest)


def _before_commentary(text: str) -> str:
    end = _COMMENTARY.search(text)
    return text[: end.start() if end else None].strip().removesuffix("---")


def _introduced(text: str) -> str:
    """A block of code, or one that the words around it outweigh, may be an example inside a prompt."""
    block, fence = _in_block(text), _FENCE.search(text)
    if not fence or fence[2].strip().lower() not in _PROSE:
        return ""
    outweighed = len(text[: fence.start()].strip()) > max(len(block), 20)
    return "" if outweighed and not _SPEAKS_OF_IT.search(text, 0, fence.start()) else block


def _in_block(text: str) -> str:
    """From the first fence to the last like it, so that blocks inside the prompt stay inside."""
    fences = list(_FENCE.finditer(text))
    alike = [fence for fence in fences if fence[1] == fences[0][1]]
    if not alike or len(alike) % 2 or alike[-1][2].strip() or alike[0][2].strip() == "json":
        return ""
    return text[alike[0].end() : alike[-1].start()]


def _unwrapped(text: str) -> str:
    text = text.strip()
    return (_in_block(text) or text) if text.startswith("```") and text.endswith("```") else text


def _diff(item: dict[str, Any]) -> PromptDiff:
    return PromptDiff(**{name: well_formed(str(item.get(name) or "")) for name in PromptDiff.model_fields})


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _number(value: object) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(str(value).rstrip("%"))):
            return number
    return 0.0
