"""Diagnose several sources and tasks in turn. A bad one is reported, and the rest go on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_loaded, analyze_source
from rto_mcp.api.analyze.parallel import in_order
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
    on_every_core: bool = False
    """Many files are analysed in other processes."""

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
        for is_task, group in groupby(names, lambda name: sources.is_task(name, self.access)):
            if is_task:
                yield from (found for name in group for found in _or_failure(name, self._task))
            else:
                yield from self._files([each for name in group for each in self._expanded(name)])
        for task in tasks:
            yield from _or_failure(task, self._task)

    def _expanded(self, name: str) -> Sequence[str | UnreadSource]:
        try:
            files = sources.expand(name, self.access)
        except RtoError as error:
            return [UnreadSource(name, error)]
        return [file for file in files if not self.outcomes.table.is_own(file)]

    def _files(self, named: list[str | UnreadSource]) -> Iterator[Diagnosis | UnreadSource]:
        files = [each for each in named if isinstance(each, str)]
        work = partial(_in_worker, tuple(self.instructions), self.access, tuple(self.outcomes.table.files))
        is_plain = self.on_every_core and not (self.judge or self.keep_traces)
        spread = in_order(work, files, _crashed) if is_plain else None
        results: Iterator[Iterable[Diagnosis | UnreadSource]] = spread or (_or_failure(at, self._file) for at in files)
        for each in named:
            yield from next(results) if isinstance(each, str) else [each]
        next(results, None)  # lets the workers stop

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


def _in_worker(
    instructions: tuple[str, ...], access: Access, outcome_files: tuple[str, ...], file: str
) -> list[Diagnosis | UnreadSource]:
    outcomes = _outcomes(outcome_files, access)
    return list(_or_failure(file, lambda file: map(Diagnosis, analyze_source(file, access, instructions, outcomes))))


_outcomes = lru_cache(maxsize=1)(Outcomes)


def _crashed(file: str) -> list[Diagnosis | UnreadSource]:
    return [UnreadSource(file, RtoError(f"{file}: the process that read it died, perhaps for want of memory"))]


def _or_failure(
    source: str, work: Callable[[str], Iterable[Diagnosis | UnreadSource]]
) -> Iterator[Diagnosis | UnreadSource]:
    try:
        yield from work(source)
    except RtoError as error:
        yield UnreadSource(source, error)


Failure = UnreadSource  # its name in 0.1.0
