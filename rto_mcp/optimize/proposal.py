"""Find the new prompt in a rewriter's reply: as JSON, between markers, or in a code block. It is whole or absent."""

import json
import math
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from rto_mcp.core.text import well_formed
from rto_mcp.optimize.results import OptimizationResult, PromptDiff

_PROMPT_KEYS = ("optimized_prompt", "optimised_prompt", "improved_prompt", "new_prompt", "system_prompt", "prompt")
_OTHER_KEYS = "diffs|key_changes|predicted_improvement|confidence"
_BETTER = "optimi[sz]ed|improved|new|revised|rewritten"
_NAME = rf"(?:(?:{_BETTER})[ _-])?(?:system[ _-])?prompt"
_DECORATION = r"[ \t#*=<>\[\]-]{0,20}+"

_OBJECT_START = re.compile(r'\{\s*+"')
_PROMPT_FIELD = re.compile(rf'"(?:{"|".join(_PROMPT_KEYS)})"\s*+:\s*+"')
_FIELD_END = re.compile(rf'(?<!\\)"\s*+(?:,\s*+"(?:{_OTHER_KEYS})"\s*+:|,?\s*+\}}\s*+(?:```\s*+)?\Z)')
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})++|\\["\\/nrt]')

_TAG = re.compile(rf"<({_NAME})>", re.IGNORECASE)
_BEGIN = re.compile(rf"(?im)^{_DECORATION}(?:(?:begin|start)[ _]{_NAME}|{_NAME}[ _](?:begin|start)){_DECORATION}$")
_END = re.compile(rf"(?im)^{_DECORATION}(?:end(?:[ _]of)?(?:[ _]{_NAME})?|{_NAME}[ _]end){_DECORATION}$")
_HEADING = re.compile(
    rf"(?im)^{_DECORATION}(?:here(?: is|'s) (?:the|an|my) )?(?={_BETTER}){_NAME}"
    rf"(?:\*{{0,2}}:\*{{0,2}}|{_DECORATION}$)"
)
_COMMENTARY = re.compile(rf"(?im)^{_DECORATION}(?:key changes|changes made|end[ _](?:of )?{_NAME}){_DECORATION}(?::|$)")
_FENCE = re.compile(r"^(`{3,}+|~{3,}+)(.*)$", re.MULTILINE)


def read_proposal(text: str, original: str) -> OptimizationResult | None:
    """None when the reply holds no prompt, or only the start of one."""
    text = text.replace("\r\n", "\n")
    field, tag = _outermost(_PROMPT_FIELD, text), _outermost(_TAG, text)
    marker = tag or _outermost(_BEGIN, text)
    if field and not (marker and marker.start() < field.start()):
        fields = _from_json(text, field)
    elif marker:
        fields = {"prompt": _between(text, marker, tag)}
    else:
        fields = {"prompt": _under_heading(text) or _in_block(_without_quotation(text, original))}
    prompt = next((value for key in _PROMPT_KEYS if isinstance(value := fields.get(key), str)), "")
    if not prompt.strip():
        return None
    return OptimizationResult(
        original_prompt=original,
        optimized_prompt=well_formed(prompt.strip()),
        diffs=[_diff(item) for item in _listed(fields.get("diffs")) if isinstance(item, dict)],
        key_changes=[well_formed(str(item)) for item in _listed(fields.get("key_changes"))],
        predicted_improvement=_number(fields.get("predicted_improvement")),
        confidence=min(1.0, max(0.0, _number(fields.get("confidence")))),
    )


def _outermost(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """A plain `<prompt>` or `"prompt":` in the midst of a block may be an example inside the new prompt."""
    if (match := pattern.search(text)) is None or re.search(_BETTER, match[0], re.IGNORECASE):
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
            if any(key in value for key in _PROMPT_KEYS):
                return value
    # Broken JSON, as a rule from a bare quotation mark. A repair would end the prompt there; the next key does not.
    end = _FIELD_END.search(text, field.end())
    if end is None:
        return {}
    return {"prompt": _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text[field.end() : end.start()])}


def _between(text: str, marker: re.Match[str], tag: re.Match[str] | None) -> str:
    """Up to the last closing marker, since the prompt may itself speak of one."""
    closing = re.compile(re.escape(f"</{tag[1]}>"), re.IGNORECASE) if tag else _END
    ends = list(closing.finditer(text, marker.end()))
    return _unwrapped(text[marker.end() : ends[-1].start()]) if ends else ""


def _under_heading(text: str) -> str:
    if not (heading := _HEADING.search(text)):
        return ""
    rest = text[heading.end() :].strip()
    if _FENCE.match(rest):
        return _in_block(rest)
    end = _COMMENTARY.search(rest)
    return rest[: end.start() if end else None].strip().removesuffix("---")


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
