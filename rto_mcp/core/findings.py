"""What an analysis says about a trace."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from rto_mcp.core.model import Data, Positional
from rto_mcp.core.outcomes import Grade, Sibling


class PatternType(StrEnum):
    CONTEXT_DEGRADATION = "context_degradation"
    TOOL_CONFUSION = "tool_confusion"
    INSTRUCTION_DRIFT = "instruction_drift"
    HALLUCINATION = "hallucination"
    GOAL_ABANDONMENT = "goal_abandonment"
    CIRCULAR_REASONING = "circular_reasoning"
    PREMATURE_CONCLUSION = "premature_conclusion"
    MISSING_VALIDATION = "missing_validation"
    INCOMPLETE_REASONING = "incomplete_reasoning"
    TOOL_MISUSE = "tool_misuse"


class Severity(StrEnum):
    """`medium` and above means that a user would want to be told. A lead, which only asks a question, is `low`."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    def at_least(self, other: "Severity") -> bool:
        return self.rank >= other.rank


_RANKS = {severity: rank for rank, severity in enumerate(Severity)}

READER = "judge"
"""The `rule` and the `origin` of what a reader found, whether that was the caller or a configured model."""

Verdict = Literal["supported", "contradicted", "unsupported", "stale", "partial", "unknown"]
CheckStatus = Literal["passed", "failed", "unknown"]
Ending = Literal["answered", "asked", "interrupted", "cut_off", "error", "open"]


class Pattern(Positional):
    """One incident. Each item of `evidence` is an exact excerpt of one of `steps`, with secrets masked."""

    type: PatternType
    severity: Severity
    description: str
    evidence: list[str] = Field(default_factory=list)
    turn_indices: list[int] = Field(default_factory=list)
    suggestion: str = ""
    confidence: float = 1.0
    rule: str = ""
    origin: Literal["rule", "judge"] = "rule"
    steps: list[int] = Field(default_factory=list)
    subject: str = ""
    """What the incident is about, in words that recur across sessions: a command, a path, an instruction."""
    agent: str = ""
    """For an incident inside a subagent, its id. `steps` then holds the call that started it."""
    agent_steps: list[int] = Field(default_factory=list)
    wasted_steps: int = 0
    wasted_tokens: int = 0
    id: str = ""
    """Names this incident among those of all runs, and stays the same as the session grows."""

    @property
    def name(self) -> str:
        return finding_name(self.rule, self.type)


def finding_name(rule: str, kind: str) -> str:
    """A rule's name, or the type of what a reader found."""
    return f"{kind} (review)" if rule == READER else rule or kind


class Claim(Data):
    """Something the agent said it had achieved, set against the record."""

    text: str
    kind: str
    verdict: Verdict
    step: int
    reason: str = ""
    evidence: str = ""
    """An exact excerpt of `evidence_step`, where the verdict rests on one."""
    evidence_step: int | None = None


class Correction(Data):
    """A place where the user stopped the agent or put it right."""

    kind: Literal["interrupt", "rejection", "correction"]
    step: int
    text: str = ""
    disputed_step: int | None = None
    """The claim or action that the user answers."""
    disputed: str = ""
    """An exact excerpt of `disputed_step`."""
    rework_seconds: float | None = None
    """How long the agent then worked, until the user's next message."""
    rework_dollars: float | None = None


class CheckRun(Data):
    """The last run of a test, build, type or lint command within a request."""

    step: int
    command: str
    kind: str
    status: CheckStatus


class SideEffect(Data):
    """Something that an edit cannot take back."""

    step: int
    kind: Literal["delete", "discard", "commit", "push", "publish"]
    text: str


class UserRequest(Data):
    """A message of the user's, and what came of it."""

    step: int
    text: str = ""
    last_step: int = 0
    seconds: float | None = None
    dollars: float | None = None
    """At list prices, subagents included. None where the model's price or usage is unknown."""
    tokens: int = 0
    tool_calls: int = 0
    files: list[str] = Field(default_factory=list)
    checks: list[CheckRun] = Field(default_factory=list)
    unchecked: list[str] = Field(default_factory=list)
    """The code among `files` that nothing ran on after its last change, in this request or a later one."""
    effects: list[SideEffect] = Field(default_factory=list)
    answer_step: int | None = None
    ending: Ending = "open"

    @property
    def left_failing(self) -> bool:
        """Whether a check failed, and none of its kind passed after it."""
        settled = {check.kind: check.status for check in self.checks if check.status != "unknown"}
        return "failed" in settled.values()


class Reviewed(Data):
    """The review that is stored with a run."""

    last_step: int
    """How far the reader read."""
    dismissed: list[Pattern] = Field(default_factory=list)
    """Findings of the rules that the reader rejected. They count nowhere."""
    unread: list[tuple[int, int]] = Field(default_factory=list)
    """The first and last step of each stretch that no reader went over, such as what was added since."""
    critical_step: int | None = None
    """The one that a reader named."""


class Stats(Data):
    steps: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    turns: int = 0
    user_messages: int = 0
    subagents: int = 0
    tokens: int = 0
    reasoning: Literal["visible", "hidden", "none"] = "none"


class AnalysisResult(Positional):
    """The diagnosis of one trace. Scores run from 0 to 100 and describe the process, not the outcome."""

    trace_id: str
    patterns: list[Pattern] = Field(default_factory=list)
    reasoning_clarity: float = 0
    goal_adherence: float = 0
    tool_usage_quality: float = 0
    error_recovery: float = 0
    overall_score: float = 0
    strengths: list[str] = Field(default_factory=list)
    weaknesses: list[str] = Field(default_factory=list)
    recommendations: list[str] = Field(default_factory=list)
    analyzer_model: str = ""
    """The model that rto called to review the run, if it called one."""
    analyzer_thinking: str = ""
    source: str = ""
    format: str = ""
    critical_step: int | None = None
    claims: list[Claim] = Field(default_factory=list)
    corrections: list[Correction] = Field(default_factory=list)
    stats: Stats = Field(default_factory=Stats)
    warnings: list[str] = Field(default_factory=list)
    gaps: list[str] = Field(default_factory=list)
    """Why much of the run could not be read."""
    requests: list[UserRequest] = Field(default_factory=list)
    reviewed: bool = False
    """Whether a reader went over the run. If not, an empty `patterns` means only that no rule fired."""
    review: Reviewed | None = None
    outcome: Grade | None = None
    """Whether the task was solved, where that is known."""
    sibling: Sibling | None = None

    def at_least(self, severity: Severity) -> list[Pattern]:
        return [pattern for pattern in self.patterns if pattern.severity.at_least(severity)]
