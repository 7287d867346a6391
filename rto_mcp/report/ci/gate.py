"""When a run fails a build, and the proof of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from click import unstyle

from rto_mcp.core.findings import AnalysisResult, Pattern, Severity
from rto_mcp.core.text import shorten
from rto_mcp.report import terminal, wording

FAILED = "failed"
NOT_SOLVED = "The task was not solved."
PARTLY_READ = "Much of this run could not be read."


@dataclass(frozen=True)
class Gate:
    """By default a run fails on any problem, and on a failed outcome."""

    severity: Severity | None = Severity.MEDIUM
    outcome: bool = True

    @classmethod
    def of(cls, words: Iterable[str]) -> "Gate":
        """From the values of `--fail-on`: severities, and `failed`. With none, the default."""
        given = {word.lower() for word in words}
        return cls(next((each for each in Severity if each in given), None), FAILED in given) if given else cls()

    def findings(self, result: AnalysisResult) -> list[Pattern]:
        return wording.worst_first(result.at_least(self.severity)) if self.severity else []

    def is_unsolved(self, result: AnalysisResult) -> bool:
        return self.outcome and result.outcome is not None and not result.outcome.passed

    def fails(self, result: AnalysisResult) -> bool:
        return self.is_unsolved(result) or bool(self.findings(result))

    def reason(self, result: AnalysisResult) -> str:
        """In one line."""
        gravest = [f"{each.name}: {each.description}" for each in self.findings(result)[:1]]
        return shorten(" ".join([NOT_SOLVED] * self.is_unsolved(result) + gravest), 300)

    def proof(self, result: AnalysisResult) -> str:
        """What the terminal would show of it, without colours."""
        lines = [wording.verdict(result), *result.gaps, *terminal.sibling_lines(result)]
        for pattern in self.findings(result):
            lines += ["", *terminal.finding_lines(pattern)]
        return unstyle("\n".join(lines))
