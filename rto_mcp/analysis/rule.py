"""What a rule is, and what it reports."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from rto_mcp.analysis.facts import ActionKind, Facts
from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.redaction import redact
from rto_mcp.core.text import shorten
from rto_mcp.core.trace import Step, StepKind

Moment = StepKind | ActionKind | Literal["change", "failure", "repeat", "end"]
"""When a rule runs: after a step or a call of that kind; after a call that tries to `change` a file, reports a
`failure` or is a `repeat` of a recent one; or at the `end` of a turn, before the user's next message is added."""

Quote = tuple[Step, str]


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


class Check(Protocol):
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
    check: Check

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())


def rule(type: PatternType, severity: Severity, *on: Moment, live: bool = True) -> Callable[[Check], Rule]:
    """Make a rule of a function. Its docstring needs a paragraph that starts with "Wrong when"."""

    def define(check: Check) -> Rule:
        name = check.__name__.replace("_", "-")
        return Rule(name, type, severity, on, live, inspect.cleandoc(check.__doc__ or ""), check)

    return define


def code(text: str, limit: int = 80) -> str:
    """Words from a trace, made fit to stand in a description."""
    return "`" + shorten(redact(text[:4000]), limit).replace("`", "'") + "`"
