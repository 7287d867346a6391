"""Diagnose several sources and tasks in turn. A bad one is reported, and the rest go on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_loaded, analyze_source
from rto_mcp.api.analyze.reviews import remove_review, submit_review
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.core.access import Access
from rto_mcp.core.errors import RtoError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.settings import Settings
from rto_mcp.core.trace import Trace
from rto_mcp.review.model import Review

if TYPE_CHECKING:
    from rto_mcp.llm.base import Model


@dataclass(frozen=True)
class Diagnosis:
    result: AnalysisResult
    trace: Trace | None = None
    notes: Sequence[str] = ()
    """What became of a review that was handed in or removed."""


@dataclass(frozen=True)
class UnreadSource:
    source: str
    error: RtoError


@dataclass(frozen=True)
class Batch:
    settings: Callable[[], Settings]
    """Called only when a model is needed, so that broken model settings cannot stop a keyless analysis."""
    instructions: Sequence[str] = ()
    judge: bool = False
    keep_traces: bool = False
    system_prompt: str = ""
    tools_file: Path | None = None
    access: Access = field(default_factory=Access)
    replace: bool = False
    """A new review takes the place of the stored one."""
    outcomes: Outcomes = field(default_factory=Outcomes)

    def hand_in(self, source: str, review: Review) -> Iterator[Diagnosis | UnreadSource]:
        def work(source: str) -> Iterator[Diagnosis]:
            trace = sources.load_trace(source, self.access) if self.keep_traces or self.outcomes.table.rows else None
            receipt = submit_review(trace or source, review, self.access, self.instructions, replace=self.replace)
            receipt.result.warnings += (f"review: {each}" for each in receipt.rejected)
            result = self.outcomes.told(trace, receipt.result) if trace else receipt.result
            yield Diagnosis(result, trace, receipt.lines(with_rejected=False))

        return _or_failure(source, work)

    def remove_review(self, source: str) -> Iterator[Diagnosis | UnreadSource]:
        def work(source: str) -> Iterator[Diagnosis]:
            trace = sources.load_trace(source, self.access)
            note = "The review was removed." if remove_review(trace) else "This run has no review to remove."
            yield Diagnosis(self._analysed(trace), trace, [note])

        return _or_failure(source, work)

    def run(self, names: Iterable[str], tasks: Iterable[str] = ()) -> Iterator[Diagnosis | UnreadSource]:
        for name in names:
            yield from _or_failure(name, self._task if sources.is_task(name, self.access) else self._source)
        for task in tasks:
            yield from _or_failure(task, self._task)

    def _source(self, name: str) -> Iterator[Diagnosis | UnreadSource]:
        for file in sources.expand(name, self.access):
            if not self.outcomes.table.is_own(file):
                yield from _or_failure(file, self._file)

    def _file(self, source: str) -> Iterator[Diagnosis]:
        if self.judge:
            yield from map(self._judged, sources.load_traces(source, self.access))
        elif self.keep_traces:
            for trace in sources.load_traces(source, self.access):
                yield Diagnosis(self._analysed(trace), trace)
        else:
            yield from map(Diagnosis, analyze_source(source, self.access, self.instructions, self.outcomes))

    def _analysed(self, trace: Trace) -> AnalysisResult:
        return analyze_loaded(trace, self.access, self.instructions, outcomes=self.outcomes)

    def _task(self, task: str) -> Iterator[Diagnosis]:
        from rto_mcp.api.capture import capture_task
        from rto_mcp.core.sync import run_sync

        trace = run_sync(capture_task, self.settings(), task, self.system_prompt, self.tools_file)
        trace.source = trace.session_id
        yield self._judged(trace)

    def _judged(self, trace: Trace) -> Diagnosis:
        from rto_mcp.api.analyze.judge import diagnose
        from rto_mcp.core.sync import run_sync

        judged = partial(diagnose, model=self._model, replace=self.replace, outcomes=self.outcomes)
        return Diagnosis(run_sync(judged, self.settings(), trace, self.access, self.instructions), trace)

    @cached_property
    def _model(self) -> "Model":
        """One for all the runs, so that they share the caps."""
        from rto_mcp.llm import connect

        return connect(self.settings())


def _or_failure(
    source: str, work: Callable[[str], Iterable[Diagnosis | UnreadSource]]
) -> Iterator[Diagnosis | UnreadSource]:
    try:
        yield from work(source)
    except RtoError as error:
        yield UnreadSource(source, error)


Failure = UnreadSource  # its name in 0.1.0
