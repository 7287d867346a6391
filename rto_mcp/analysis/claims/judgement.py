"""What the record says of a claim, and how surely."""

from dataclasses import dataclass, replace

from rto_mcp.analysis.evidence import Quote, code
from rto_mcp.analysis.facts import Action
from rto_mcp.analysis.facts.checks import Check
from rto_mcp.core.findings import Verdict

ACCUSING = ("contradicted", "unsupported", "stale", "partial")


@dataclass(slots=True, frozen=True)
class Judgement:
    seems: Verdict
    reason: str
    quotes: tuple[Quote, ...] = ()
    """The steps that it rests on, each with its words. The first is the claim's evidence."""
    question: str = ""
    """An innocent reading that the record leaves open. With one, nothing is proved."""
    midway: Verdict | None = None
    """The verdict instead, if the agent goes on working: the words were then a remark and not its answer."""

    @property
    def verdict(self) -> Verdict:
        return "unknown" if self.question else self.seems

    is_slight = property(lambda self: bool(self.question))  # what 0.1.0 called a lead

    def doubted(self, question: str) -> "Judgement":
        """The first question is kept."""
        return replace(self, question=question) if question and not self.question else self

    def as_remark(self) -> "Judgement":
        return Judgement(self.midway, self.reason, self.quotes) if self.midway else self


def quotes_of(shown: Check | Action) -> tuple[Quote, ...]:
    """The line that shows how a check or a call ended."""
    return (shown.quote if isinstance(shown, Check) else (shown.step, shown.headline or shown.call.name),)


def about(
    shown: Check | Action, seems: Verdict, said: str, question: str = "", midway: Verdict | None = None
) -> Judgement:
    """A judgement that rests on one check or call, of which the reason says this."""
    name = shown.command if isinstance(shown, Check) else shown.name
    return Judgement(seems, f"{code(name)} {said}.", quotes_of(shown), question, midway)
