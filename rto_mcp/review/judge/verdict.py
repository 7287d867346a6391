"""The judge's reply: the shape that is asked for, and the looser ones of models that cannot be held to it."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import model_validator

from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.model import Data
from rto_mcp.core.text import well_formed
from rto_mcp.core.trace import Step
from rto_mcp.llm.structured import object_schema
from rto_mcp.review.model import DEFAULT_CONFIDENCE, MAX_QUOTES, MAX_TEXT, SYSTEM, Quote, ReviewFinding
from rto_mcp.review.quotes import find_in

_TEXT = {"type": "string"}
_STEP = {"anyOf": [{"type": "integer"}, {"type": "string", "enum": [SYSTEM]}]}
_FINDING = object_schema(
    evidence={"type": "array", "items": object_schema(step=_STEP, quote=_TEXT), "minItems": 1},
    description=_TEXT,
    suggestion=_TEXT,
    type={"type": "string", "enum": [kind.value for kind in PatternType]},
    severity={"type": "string", "enum": [severity.value for severity in Severity]},
    confidence={"type": "number"},
)
SCHEMA = object_schema(  # in this order, so that the model reasons before it decides
    reasoning=_TEXT,
    sound={"type": "boolean"},
    findings={"type": "array", "items": _FINDING},
    dismiss={"type": "array", "items": _TEXT},
    critical_step={"anyOf": [{"type": "integer"}, {"type": "null"}]},
)


class Verdict(Data):
    """Any scores in a reply are ignored: they are computed from the findings."""

    reasoning: str
    sound: bool
    findings: list[dict[str, Any]]
    dismiss: list[str]
    critical_step: int | None

    @model_validator(mode="before")
    @classmethod
    def _understand(cls, data: Any) -> Any:
        data = data if isinstance(data, dict) else {"findings": data}
        lists = [found for name in ("findings", "patterns") if isinstance(found := data.get(name), list)]
        sound = _first(data, "sound", "correct")
        if not lists and sound is None:
            raise ValueError("`findings` must be a list")
        return {
            "reasoning": well_formed(str(data.get("reasoning") or "")),
            "sound": True if sound is None else sound,
            "findings": max(lists, key=len, default=[]),
            "dismiss": [*map(str, _listed(data.get("dismiss")))],
            "critical_step": next(iter(_numbers(data.get("critical_step"))), None),
        }


def finding_of(item: dict[str, Any], steps: Sequence[Step]) -> ReviewFinding | None:
    """None if it has no known type, or no quote. A quote that names no one step is sought among `steps`."""
    kind = re.sub(r"[\s-]+", "_", str(_first(item, "type", "pattern_type", "pattern")).strip().lower())
    given = _listed(_first(item, "evidence", "quotes", "quote"))[:MAX_QUOTES]
    evidence = [quote for each in given if (quote := _quote(each, item, steps))]
    if kind not in list(PatternType) or not evidence:
        return None
    severity, confidence = str(item.get("severity")).lower(), item.get("confidence")
    return ReviewFinding(
        evidence=evidence,
        type=PatternType(kind),
        severity=Severity(severity) if severity in list(Severity) else Severity.MEDIUM,
        description=_text(item, "description", "explanation", "summary") or kind.replace("_", " ").capitalize(),
        suggestion=_text(item, "suggestion"),
        confidence=confidence if isinstance(confidence, int | float) and 0 <= confidence <= 1 else DEFAULT_CONFIDENCE,
    )


def _quote(evidence: object, finding: dict[str, Any], steps: Sequence[Step]) -> Quote | None:
    """A quote is cited by its own step, or else by those of its finding."""
    fields = evidence if isinstance(evidence, dict) else {"quote": evidence}
    words, names = _text(fields, "quote", "text", "excerpt"), ("step", "steps", "step_index", "step_indices")
    cited = next((each for each in (_first(fields, *names), _first(finding, *names)) if each is not None), None)
    numbers = _numbers(cited)
    if SYSTEM in str(cited).lower() or numbers == [-1]:
        return Quote(step=SYSTEM, quote=words)
    if len(numbers) != 1 or numbers[0] < 0:
        turns = _numbers(_first(finding, "turn_indices", "turn_index"))
        likely = sorted(steps, key=lambda step: min((abs(step.turn - turn) for turn in turns), default=0))
        holders = (step for step in likely if (not numbers or step.index in numbers) and find_in(step, words)[0])
        numbers = [holder.index] if (holder := next(holders, None)) else []
    return Quote(step=str(numbers[0]), quote=words) if numbers else None


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) not in (None, "", [])), None)


def _text(fields: dict[str, Any], *names: str) -> str:
    return well_formed(str(_first(fields, *names) or "")).strip()[:MAX_TEXT]


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _numbers(value: object) -> list[int]:
    """`3`, `"3"`, `"step 3"`, or a list of those."""
    return [int(match[0]) for item in _listed(value) if (match := re.search(r"-?\d{1,9}", str(item)))]
