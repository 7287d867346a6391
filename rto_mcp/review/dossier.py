"""A run that is held whole while a reader hands in one review after another."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from rto_mcp.core.errors import StoreError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.trace import Trace
from rto_mcp.review.check import ReviewCheck
from rto_mcp.review.keeping import Lookup, keep
from rto_mcp.review.merge import applied, joined, unread
from rto_mcp.review.model import Review
from rto_mcp.review.stored import Content


@dataclass
class Dossier:
    """`rules` is the analysis with no review."""

    trace: Trace
    rules: AnalysisResult
    instructions: Sequence[str] = ()
    muted: Collection[str] = ()
    is_stored: bool = False
    """Whether it begins with the run's stored review, and stores what is added."""
    replace: bool = False
    """It begins empty, and the first review that holds takes the place of the stored one."""
    content: Content = field(default_factory=Content, init=False)
    warnings: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if self.is_stored and not self.replace:
            self.content, self.warnings = Lookup(self.trace, self.trace.steps).found()

    def result(self) -> AnalysisResult:
        return applied(self.rules, self.content, self.muted, self.warnings)

    def unread(self, reader: str | None = None) -> list[range]:
        """The stretches that this reader has not gone over or, by default, that none has."""
        readings = (each for each in self.content.readings if reader in (None, each.reader))
        return [range(first, last + 1) for first, last in unread(readings, len(self.trace.steps))]

    def add(self, review: Review, reader: str) -> ReviewCheck:
        """An `InputError` if it does not hold. One that was paid for is not lost because it cannot be stored."""
        check = ReviewCheck(review, self.trace, reader, self.instructions)
        for step in self.trace.steps:
            check.add(step)
        self.content = joined(self.content, check.content(self.rules, self.content), review.sound)
        if self.is_stored:
            try:
                keep(check, self.rules, replace=self.replace)
            except StoreError as error:
                self.warnings.append(f"the review was not stored: {error}")
                self.is_stored = False
        self.replace = False
        return check
