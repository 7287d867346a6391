"""What a rule is and what it reports. All that a rule of another package may rely on is exported from here."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from rto_mcp.analysis.claims import JudgedClaim
from rto_mcp.analysis.evidence import Quote, code
from rto_mcp.analysis.facts import Action, ActionKind, Command, Edit
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.analysis.facts.paths import base, is_prose, is_scratch, is_test, relative
from rto_mcp.analysis.facts.trackers.attempts import Try
from rto_mcp.analysis.regex import Regex
from rto_mcp.analysis.state import Facts
from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.trace import Step, StepKind

__all__ = ["Advice", "Finding", "Moment", "PatternType", "Quote", "Rule", "Severity", "rule"]
__all__ += ["Action", "Check", "Command", "Edit", "Facts", "JudgedClaim", "Step", "Try"]
__all__ += ["Regex", "base", "code", "is_prose", "is_scratch", "is_test", "relative"]

Moment = StepKind | ActionKind | Literal["change", "failure", "repeat", "end"]
"""When a rule runs: after a step or a call of that kind; after a call that tries to `change` a file, ends in a
`failure` or is a `repeat` of a recent one; or at the `end` of a turn, before the user's next message is added."""


@dataclass(slots=True)
class Finding:
    """What a rule saw. The engine masks it, checks each quote against its step, and makes it a `Pattern`."""

    description: str
    suggestion: str
    quotes: Sequence[Quote]
    """Each step with the words to quote from it. Words that the step does not hold are dropped, and so is a
    finding that is left with none."""
    blamed: Sequence[Step] = ()
    """Where the agent went wrong; by default the last step quoted. Findings that share such a step are one incident."""
    subject: str = ""
    key: Hashable = None
    """Findings with the same key are one incident too, whichever rules they come from."""
    wasted: Sequence[Step] = ()
    severity: Severity | None = None
    """Where it differs from the rule's."""
    type: PatternType | None = None
    confidence: float = 0.9
    """That of a lead is at most its rule's `lead`."""
    question: str = ""
    """What the record leaves open, for a reader to settle. With a question this is a lead, of severity `low`."""


@dataclass(frozen=True)
class Advice:
    """How to avoid the mistake, as a line for a prompt, a skill or a lesson."""

    text: str
    """It may hold `{subject}`. The mistake then recurs only when its subject does."""
    stand_in: str = ""
    """What replaces `{subject}` in advice for any task, such as "a call"."""
    cues: Sequence[str] = ()
    """A standing instruction that holds every word of one of these gives the advice already."""
    checks: Sequence[str] = ()
    """The kinds of check whose commands, in the project, a lesson goes on to name."""
    general: bool = False
    """It holds in any project, so a lesson that is particular to this one comes first."""


class Detector(Protocol):
    """A pure function of the facts. Its name is the rule's name, and its docstring is the rule's page."""

    __name__: str

    def __call__(self, facts: Facts, /) -> Iterable[Finding]: ...


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    type: PatternType
    severity: Severity
    on: tuple[Moment, ...]
    live: bool
    """Whether an agent that is told at once can still put it right."""
    doc: str
    check: Detector
    advice: Advice | None = None
    by_absence: bool = False
    """It concludes from what the record lacks, so it says nothing about a trace with gaps."""
    lead: float = 1
    """The weight of its leads. Of more leads than a run has room for, the weightiest are kept."""

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())


def rule(
    type: PatternType,
    severity: Severity,
    *on: Moment,
    live: bool = True,
    advice: Advice | str | None = None,
    by_absence: bool = False,
    lead: float = 1,
) -> Callable[[Detector], Rule]:
    """Make a rule of a function. Its docstring needs a paragraph that starts with "Wrong when"."""

    def define(check: Detector) -> Rule:
        name, doc = check.__name__.replace("_", "-"), inspect.cleandoc(check.__doc__ or "")
        lasting = Advice(advice) if isinstance(advice, str) else advice
        return Rule(name, type, severity, on, live, doc, check, lasting, by_absence, lead)

    return define
