"""Diagnose several sources and tasks in turn. A bad one is reported, and the rest go on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_loaded, analyze_source
from rto_mcp.core.access import Access
from rto_mcp.core.errors import RtoError
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.settings import Settings
from rto_mcp.core.trace import Trace


@dataclass(frozen=True)
class Diagnosis:
    result: AnalysisResult
    trace: Trace | None = None


@dataclass(frozen=True)
class Failure:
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

    def run(self, names: Iterable[str], tasks: Iterable[str] = ()) -> Iterator[Diagnosis | Failure]:
        for name in names:
            yield from _or_failure(name, self._task if sources.is_task(name, self.access) else self._source)
        for task in tasks:
            yield from _or_failure(task, self._task)

    def _source(self, name: str) -> Iterator[Diagnosis | Failure]:
        for file in sources.expand(name, self.access):
            yield from _or_failure(file, self._file)

    def _file(self, source: str) -> Iterator[Diagnosis]:
        if self.judge:
            yield from map(self._judged, sources.load_traces(source, self.access))
        elif self.keep_traces:
            for trace in sources.load_traces(source, self.access):
                yield Diagnosis(analyze_loaded(trace, self.access, self.instructions), trace)
        else:
            yield from map(Diagnosis, analyze_source(source, self.access, self.instructions))

    def _task(self, task: str) -> Iterator[Diagnosis]:
        from rto_mcp.api.capture import capture_task
        from rto_mcp.core.sync import run_sync

        trace = run_sync(capture_task, self.settings(), task, self.system_prompt, self.tools_file)
        trace.source = trace.session_id
        yield self._judged(trace)

    def _judged(self, trace: Trace) -> Diagnosis:
        from rto_mcp.api.analyze.judge import diagnose
        from rto_mcp.core.sync import run_sync

        return Diagnosis(run_sync(diagnose, self.settings(), trace, self.access, self.instructions), trace)


def _or_failure(source: str, work: Callable[[str], Iterable[Diagnosis | Failure]]) -> Iterator[Diagnosis | Failure]:
    try:
        yield from work(source)
    except RtoError as error:
        yield Failure(source, error)
