"""All that the index keeps of a trace besides its analysis."""

import hashlib
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from rto_mcp.core.findings import Severity
from rto_mcp.core.guard_checks import GuardCheck
from rto_mcp.core.model import Data
from rto_mcp.core.outcomes import Grade
from rto_mcp.history.lessons import Kind
from rto_mcp.review.doubt import Doubt

SESSION = "session"
"""The opportunity that every session offers once."""
FIRED = "fired:"
"""Among the chances of a step at which the guard acted on a check, before that check's id."""
SAID = "said "
"""Begins a topic that is made of a sentence's stems."""


class Mark(NamedTuple):
    """One step. Its copies in other files have the same id."""

    id: str
    tokens: int
    calls: int
    errors: int
    chances: tuple[str, ...]
    """What the step was an opportunity for, such as `run:npm test` or `tool:Edit`."""


class DigestFinding(NamedTuple):
    mark: str
    rule: str
    type: str
    severity: Severity


class Incident(Data):
    """One thing that went wrong, worded as the lesson that it would be if it recurred."""

    kind: Kind
    key: str
    problem: str
    advice: str
    """Empty where the record does not show what to do. The incident then only adds weight to a lesson."""
    detail: str = ""
    """The commonest of a lesson's details take the place of `{details}` in its advice, and of `{commands}` those of
    the commands at which it happened."""
    check: GuardCheck | None = None
    remedied: bool = False
    """Whether the advice says what to do, such as what was seen to work. Such wording is preferred."""
    chances: list[str] = Field(default_factory=lambda: [SESSION])
    """The opportunities that it is counted against: its own, then its remedy's."""
    unit: str = "session"
    usual: bool = False
    """Whether it is a lesson only if it happens at most of its own opportunities."""
    needs: int = 2
    """The sessions that it takes to make a lesson."""
    cues: list[list[str]] = Field(default_factory=list)
    """A line of standing instructions that holds every phrase of one of these already gives the advice."""
    unless: str = ""
    """A phrase to disregard in such a line: the failing command, which may contain the one that works."""
    phrase: bool = False
    """Whether the key is the stems of a sentence, so that similar keys are one lesson."""
    names_checks: list[str] = Field(default_factory=list)
    """The kinds of check whose commands, in this project, the advice goes on to name."""
    before: str = ""
    """What a check would hold back until those commands have passed."""
    written: str = ""
    id: str = ""
    rule: str = ""
    type: str = ""
    severity: Severity = Severity.LOW
    general: bool = False
    mark: str = ""
    step: int = 0
    time: datetime | None = None
    action: str = ""
    quote: str = ""
    then: str = ""
    wasted_steps: int = 0
    wasted_tokens: int = 0
    corrections: int = 0
    rework_seconds: float = 0
    rework_dollars: float = 0

    @property
    def topic(self) -> str:
        """Incidents on one topic are one lesson."""
        return said_topic(self.key, self.check) if self.phrase else f"{self.kind} {self.key}"


class Digest(Data):
    trace_id: str = ""
    score: float = 0
    headline: str = ""
    """The description of the gravest finding."""
    dollars_per_token: float | None = None
    number: int = 0
    grade: Grade = Field(default_factory=Grade)
    """As the run itself records it."""
    has_gaps: bool = False
    pushback: int = 0
    rework_seconds: float = 0
    rework_dollars: float = 0
    reviewed: bool = False
    doubt: Doubt | None = None
    marks: list[Mark] = Field(default_factory=list)
    findings: list[DigestFinding] = Field(default_factory=list)
    incidents: list[Incident] = Field(default_factory=list)


class Entry(NamedTuple):
    """A trace as a worker hands it to the index, with its secrets masked."""

    source: str
    origin: str
    """The id of its first step, which its copies share."""
    anchors: list[str]
    """The ids at which a partial copy, or a subagent's own file, could begin."""
    cwd: str
    model: str
    started: str | None
    size: int
    instructions: str
    digest: str
    row: str
    review_key: str = ""
    """Where a review of it would be stored."""
    review_state: str = ""
    """What was stored there before it was analysed."""


def said_topic(stems: str, check: GuardCheck | None) -> str:
    """Sentences that come to the same check are on one topic, whatever their words."""
    return f"enforced {check.id}" if check else SAID + stems


def short_hash(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(errors="replace"), digest_size=8).hexdigest()


Finding = DigestFinding  # its name in 0.1.0
