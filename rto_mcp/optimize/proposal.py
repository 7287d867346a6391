"""Find the new prompt in a rewriter's reply. It is whole or absent.

Edits in JSON are what was asked for. A model that ignores that may give the whole prompt: in JSON, bare, after a
marker or in a code block.
"""

import math
import re
from contextlib import suppress
from typing import Any

from rto_mcp.core.errors import InputError
from rto_mcp.core.text import shorten, well_formed
from rto_mcp.llm.blocks import load_json, without_thinking
from rto_mcp.llm.structured import json_values
from rto_mcp.optimize.edits import edited
from rto_mcp.optimize.results import OptimizationResult, PromptDiff

NOTHING_TO_SUGGEST = "the rewriter sees no change that would help"

_BETTER = "optimi[sz]ed|improved|new|revised|rewritten|updated"
_NAME = rf"(?:(?:{_BETTER})[ _-]?(?:instructions?|(?:system[ _-]?)?prompt)|(?:system[ _-]?)?prompt)"
_PAD = r"[ \t#*=<>\[\]-]{0,20}+"

_OPENING = re.compile(
    rf"""(?imx)(?P<field>"{_NAME}"\s*+:\s*+")
      | [<\[](?P<tag>{_NAME})[>\]] | ^<<<(?:{_NAME}{_PAD})?$ | \bBEGIN_PROMPT\b
      | ^{_PAD}(?:(?:begin|start)[ _](?:of[ _])?{_NAME}|{_NAME}[ _](?:begin|start)){_PAD}$
      | ^(?P<ruled>[=-]{{3}}){_PAD}{_NAME}{_PAD}$
      | (?P<heading>^{_PAD}(?:here(?:\ is|'s)\ (?:the|an|my)\ )?(?={_BETTER}){_NAME}(?:\*{{0,2}}:\*{{0,2}}|{_PAD}$))"""
)
_CLOSING = re.compile(
    rf"(?im)^(?:{_NAME})?>>>$|\bEND_PROMPT\b|^{_PAD}(?:end(?:[ _]of)?(?:[ _]{_NAME})?|{_NAME}[ _]end|/{_NAME}){_PAD}$"
)
_COMMENTARY = re.compile(rf"(?im)^{_PAD}(?:key changes|changes made|end[ _](?:of )?{_NAME}){_PAD}(?::|$)")
_NEXT_FIELD = re.compile(
    r'(?<!\\)"\s*+(?:,\s*+"(?:diffs|key_changes|predicted_improvement|confidence)"\s*+:|,?\s*+\}\s*+(?:```\s*+)?\Z)'
)
_FENCE = re.compile(r"^(`{3,}+|~{3,}+)(.*)$", re.MULTILINE)
_WRAPPING = re.compile(r"(?:```\w*+\s*+)?(?:\{\s*+)?")
_PROSE = ("", "text", "txt", "plain", "plaintext", "markdown", "md", "prompt", "system", "xml")


def read_proposal(text: str, original: str) -> OptimizationResult | None:
    """None when the reply holds no prompt, or only the start of one. An edit that does not fit is an `InputError`."""
    text = well_formed(without_thinking(text)).replace("\r\n", "\n").strip()
    if not _is_bare(text, original.strip()) and (result := read_edits(text, original)):
        return result
    fields = _fields(text, original.strip())
    if not (prompt := _prompt_among(fields).strip()):
        return None
    diffs = [item for item in _listed(fields.get("diffs")) if isinstance(item, dict)]
    told = [PromptDiff(**{name: str(diff.get(name) or "") for name in PromptDiff.model_fields}) for diff in diffs]
    return _result(original, prompt, told, fields)


def read_edits(text: str, original: str) -> OptimizationResult | None:
    """None unless the text holds an object with a list of `edits`, and no whole prompt beside it."""
    for fields in json_values(text):
        if isinstance(fields, dict) and isinstance(edits := fields.get("edits"), list) and not _prompt_among(fields):
            if not (diffs := [*map(_edit, edits)]):
                return OptimizationResult(original_prompt=original, optimized_prompt="", rejected=NOTHING_TO_SUGGEST)
            return _result(original, edited(original, diffs), diffs, fields)
    return None


def _edit(given: object) -> PromptDiff:
    if not isinstance(given, dict) or not isinstance(given.get("new"), str):
        raise InputError("each edit needs `new`, and `old` unless it adds to the end")
    old, reason, finding = (str(given.get(name) or "") for name in ("old", "reason", "finding"))
    section = shorten(old, 40) if old.strip() else "end"
    return PromptDiff(section=section, original=old, optimized=given["new"], reason=reason, finding=finding)


def _result(original: str, prompt: str, diffs: list[PromptDiff], fields: dict[str, Any]) -> OptimizationResult:
    return OptimizationResult(
        original_prompt=original,
        optimized_prompt=prompt,
        diffs=diffs,
        key_changes=[*map(str, _listed(fields.get("key_changes")))],
        predicted_improvement=_number(fields.get("predicted_improvement")),
        confidence=min(1.0, max(0.0, _number(fields.get("confidence")))),
    )


def _fields(text: str, original: str) -> dict[str, Any]:
    """What comes first decides the form, since a later marker may be an example inside the new prompt."""
    openings = list(_OPENING.finditer(text))
    named = next((one for one in openings if re.search(_BETTER, one[0], re.IGNORECASE)), None)
    if not named and _is_bare(text, original):
        return {"prompt": _before_commentary(text)}
    opening, fence = named or next(iter(openings), None), _FENCE.search(text)
    if not opening or (not named and fence and text[fence.end() : opening.start()].lstrip()[:1] not in ("", "{")):
        return {"prompt": _introduced_block(text, original)}
    rest = text[opening.end() :].strip()
    if opening["heading"] and (inner := _OPENING.search(rest)) and _WRAPPING.fullmatch(rest, 0, inner.start()):
        opening, rest = inner, rest[inner.end() :]
    if opening["field"]:
        return _from_json(text, rest)
    closing = re.compile(rf"(?i)[<\[]/{opening['tag']}[>\]]") if opening["tag"] else _CLOSING
    if not opening["heading"] and (ends := list(closing.finditer(rest))):
        rest = rest[: ends[-1].start()].strip()
        return {"prompt": (_block(rest) or rest) if rest.startswith("```") and rest.endswith("```") else rest}
    if opening["heading"] or (opening["ruled"] and named):
        return {"prompt": _block(rest) if _FENCE.match(rest) else _before_commentary(rest)}
    return {}


def _is_bare(text: str, original: str) -> bool:
    """Whether the reply is the prompt itself: it opens as the old one did, or by giving a role."""
    line = original.partition("\n")[0]
    keeps_opening = len(line.split()) > 2 and line[0].isalpha() and text.startswith(line)
    return keeps_opening or text.startswith(("You are a ", "You are an ", "You are the "))


def _from_json(text: str, rest: str) -> dict[str, Any]:
    for value in json_values(text, mend=False):
        wrapped = value.values() if isinstance(value, dict) else value
        for fields in (value, *wrapped):
            if isinstance(fields, dict) and _prompt_among(fields):
                return fields
    # Broken JSON, as a rule from a bare quotation mark. A repair would end the prompt there; the next key does not.
    end = _NEXT_FIELD.search(rest)
    escapes = re.compile(r'(?:\\u[0-9a-fA-F]{4})++|\\["\\/nrt]')
    return {"prompt": escapes.sub(lambda escape: load_json(f'"{escape[0]}"'), rest[: end.start()])} if end else {}


def _prompt_among(fields: dict[str, Any]) -> str:
    """Beside `new_prompt`, a plain `prompt` is the old one."""
    keys = [key for key, value in fields.items() if isinstance(value, str) and re.fullmatch(_NAME, key.lower())]
    return str(fields[max(keys, key=lambda key: bool(re.match(_BETTER, key.lower())))]) if keys else ""


def _before_commentary(text: str) -> str:
    return _COMMENTARY.split(text, maxsplit=1)[0].strip().removesuffix("---")


def _introduced_block(text: str, original: str) -> str:
    """Not the old prompt shown before it, nor a block of code or one that the words before it outweigh."""
    _, quoted, after = text.partition(f"\n{original}\n```\n")
    text = after if quoted and _block(after) else text
    block, fence = _block(text), _FENCE.search(text)
    if not fence or fence[2].strip().lower() not in _PROSE:
        return ""
    before = text[: fence.start()].strip()
    introduced = len(before) <= max(len(block), 20) or re.search("(?i)prompt|instruction|version|rewrit", before)
    return block if introduced else ""


def _block(text: str) -> str:
    """From the first fence to the last like it, so that blocks inside the prompt stay inside."""
    fences = list(_FENCE.finditer(text := text.strip()))
    alike = [fence for fence in fences if fence[1] == fences[0][1]]
    if not alike or len(alike) % 2 or alike[-1][2].strip() or alike[0][2].strip() == "json":
        return ""
    return text[alike[0].end() : alike[-1].start()]


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _number(value: object) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(str(value).rstrip("%"))):
            return number
    return 0.0
