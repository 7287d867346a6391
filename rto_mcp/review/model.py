"""A review as a reader hands it in, and the receipt that the reader gets back."""

import json
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from rto_mcp.core.errors import InputError
from rto_mcp.core.findings import AnalysisResult, Pattern, PatternType, Severity
from rto_mcp.core.model import Data
from rto_mcp.core.redaction import redact
from rto_mcp.core.rows import once_each
from rto_mcp.core.store import first_problem
from rto_mcp.core.text import count, shorten

MAX_FINDINGS = 100
MAX_QUOTES = 20
MAX_TEXT = 2000
MAX_REASONING = 20_000

SYSTEM = "system"
"""Cited in place of a step, for what the agent was told before the first one."""

DEFAULT_CONFIDENCE = 0.7
"""Below that of the rules: a quote proves that the words were said, not that they were a fault."""


def _label(step: object) -> str:
    text = str(step).strip("[] ").lower()
    text = SYSTEM if text == "-1" else text
    if text != SYSTEM and not all(part.isdecimal() and len(part) < 10 for part in text.removeprefix("-").split(".")):
        raise ValueError(f'give the number of a step, or "{SYSTEM}"')
    return text


def _number(step: object) -> object:
    """`12.3` is a step of the subagent that step 12 started."""
    if isinstance(step, bool):
        raise ValueError("give the number of a step")
    return str(step).partition(".")[0] if isinstance(step, str | float) else step


StepNumber = Annotated[int, BeforeValidator(_number), Field(ge=0)]
_FOLDED = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class _Strict(Data):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class Quote(_Strict):
    step: Annotated[str, BeforeValidator(_label)]
    """`12`, `12.3` or `system`."""
    quote: str = Field(max_length=MAX_TEXT)


class ReviewFinding(_Strict):
    evidence: list[Quote] = Field(min_length=1, max_length=MAX_QUOTES)
    type: Annotated[PatternType, _FOLDED]
    severity: Annotated[Severity, _FOLDED] = Severity.MEDIUM
    description: str = Field(min_length=1, max_length=MAX_TEXT)
    suggestion: str = Field(default="", max_length=MAX_TEXT)
    confidence: float = Field(default=DEFAULT_CONFIDENCE, ge=0, le=1)


class Review(_Strict):
    findings: list[ReviewFinding] = Field(default_factory=list, max_length=MAX_FINDINGS)
    dismiss: list[str] = Field(default_factory=list, max_length=10 * MAX_FINDINGS)
    """The ids of findings that are wrong: a rule's, or an earlier review's."""
    critical_step: StepNumber | None = None
    sound: bool = False
    """The run was read, and nothing was found."""
    first_step: StepNumber = 0
    last_step: StepNumber | None = None
    """What was read, if not the whole run."""
    reasoning: str = Field(default="", max_length=MAX_REASONING)

    @model_validator(mode="after")
    def _is_a_verdict(self) -> Self:
        if self.sound and any(finding.severity.at_least(Severity.MEDIUM) for finding in self.findings):
            raise ValueError("sound: it cannot be true beside a finding; leave it out")
        if not (self.findings or self.dismiss or self.sound) and self.critical_step is None:
            raise ValueError("findings: the review is empty; if the run was read and nothing found, send sound: true")
        return self


def parse_review(data: object) -> Review:
    """The review in a JSON value. An error names the field."""
    if not isinstance(data, dict | Review):
        raise InputError('a review is one JSON object, such as {"findings": […]} or {"sound": true}')
    given = {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data
    try:
        return Review.model_validate(given)
    except ValidationError as error:
        problem = shorten(redact(first_problem(error).replace("Value error, ", "")), 400)
        raise InputError(f"{problem}. Nothing was stored.") from error


def read_review(text: str, name: str) -> Review:
    """The review in the text of a file, which an error calls `name`."""
    try:
        return parse_review(json.loads(text, object_pairs_hook=once_each))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not one JSON object: {shorten(str(error), 200)}") from error


class Rejection(Data):
    """A quote or a finding that was not kept."""

    field: str
    """As in `findings.0.evidence.1.quote`, counting from 0."""
    reason: str

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}"


class Receipt(Data):
    kept: list[Pattern] = Field(default_factory=list)
    rejected: list[Rejection] = Field(default_factory=list)
    dismissed: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    changed: bool = True
    """False if all of it was stored already."""
    result: AnalysisResult
    """The run's analysis, with the review."""

    def lines(self, *, with_rejected: bool = True) -> list[str]:
        read = f"read up to step {self.result.review.last_step}" if self.result.review else "read"
        done = f"{read}, {count(len(self.kept), 'finding')} kept, {len(self.dismissed)} dismissed"
        lines = [f"Review stored: {done}." if self.changed else f"This review was stored already: {done}."]
        lines += [*self.notes, *(str(each) for each in self.rejected if with_rejected)]
        if self.rejected:
            lines.append("Not every quote was found. To mend a finding, send it again with the same description.")
        return lines
