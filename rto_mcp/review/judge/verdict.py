"""The judge's reply: the shape that is asked for, and the shapes that are understood."""

import re
from typing import Any

from pydantic import model_validator

from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.model import Data
from rto_mcp.llm.structured import object_schema

_TEXT = {"type": "string"}
_FINDING = object_schema(
    evidence={"type": "array", "items": object_schema(step={"type": "integer"}, quote=_TEXT), "minItems": 1},
    description=_TEXT,
    type={"type": "string", "enum": [kind.value for kind in PatternType]},
    severity={"type": "string", "enum": [severity.value for severity in Severity]},
    suggestion=_TEXT,
)
SCHEMA = object_schema(
    correct={"type": "boolean"},  # never read: it has the model decide before it starts on the list
    patterns={"type": "array", "items": _FINDING},
    critical_step={"anyOf": [{"type": "integer"}, {"type": "null"}]},
)

DEFAULT_CONFIDENCE = 0.7
"""Below that of the rules: a quote proves that the words were said, not that they were a fault."""


class Citation(Data):
    quote: str
    steps: list[int]
    turns: list[int]


class Proposal(Data):
    """A finding that has not been verified. `type` is None when it is not one of the ten."""

    type: PatternType | None
    severity: Severity
    description: str
    suggestion: str
    confidence: float
    citations: list[Citation]

    @model_validator(mode="before")
    @classmethod
    def _understand(cls, item: Any) -> Any:
        if not isinstance(item, dict):
            raise ValueError("a finding is an object")
        kind = re.sub(r"[\s-]+", "_", str(_first(item, "type", "pattern_type", "pattern")).strip().lower())
        severity, confidence = str(item.get("severity")).lower(), item.get("confidence")
        return {
            "type": kind if kind in list(PatternType) else None,
            "severity": severity if severity in list(Severity) else Severity.MEDIUM,
            "description": str(_first(item, "description", "explanation", "summary") or ""),
            "suggestion": str(item.get("suggestion") or ""),
            "confidence": confidence
            if isinstance(confidence, int | float) and 0 <= confidence <= 1
            else DEFAULT_CONFIDENCE,
            "citations": [_citation(each, item) for each in _listed(_first(item, "evidence", "quotes", "quote"))],
        }


class Verdict(Data):
    """Any scores in a reply are ignored: they are computed from the findings."""

    patterns: list[Proposal]
    critical_step: int | None

    @model_validator(mode="before")
    @classmethod
    def _understand(cls, data: Any) -> Any:
        data = data if isinstance(data, dict) else {"patterns": data}
        lists = [found for name in ("patterns", "findings") if isinstance(found := data.get(name), list)]
        if not lists:
            raise ValueError("`patterns` must be a list")
        critical = _numbers(data.get("critical_step"))
        return {"patterns": max(lists, key=len), "critical_step": critical[0] if critical else None}


def _citation(evidence: object, finding: dict[str, Any]) -> dict[str, Any]:
    """A quote is cited by its own step, or else by those of its finding."""
    fields = evidence if isinstance(evidence, dict) else {"quote": evidence}
    names = ("step", "steps", "step_index", "step_indices")
    return {
        "quote": str(_first(fields, "quote", "text", "excerpt") or ""),
        "steps": _numbers(_first(fields, *names)) or _numbers(_first(finding, *names)),
        "turns": _numbers(_first(finding, "turn_indices", "turn_index")),
    }


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) not in (None, "", [])), None)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _numbers(value: object) -> list[int]:
    """`3`, `"3"`, `"step 3"`, or a list of those."""
    return [int(match[0]) for item in _listed(value) if (match := re.search(r"-?\d{1,9}", str(item)))]
