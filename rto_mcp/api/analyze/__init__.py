"""Diagnose a run with the rules, under the instructions and settings of the project in which it ran."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

from rto_mcp.analysis import Analyzer
from rto_mcp.api import sources
from rto_mcp.core.access import Access
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.project import standing_instructions
from rto_mcp.core.settings import project_config
from rto_mcp.core.trace import Step, Trace

DEMO = Path(__file__).with_name("demo.jsonl")


def analyze_source(source: str, access: Access | None = None, instructions: Sequence[str] = ()) -> list[AnalysisResult]:
    """One result for each run in a file, `-`, a session or trace id, or `latest`."""
    access = access or Access()
    if follower := sources.large_session(source, access):
        return list(sources.streamed(follower, partial(_analyze, follower.trace, access, instructions)))
    return [analyze_loaded(trace, access, instructions) for trace in sources.load_traces(source, access)]


def analyze_loaded(trace: Trace, access: Access | None = None, instructions: Sequence[str] = ()) -> AnalysisResult:
    return _analyze(trace, access or Access(), instructions, iter(trace.steps))


def _analyze(header: Trace, access: Access, instructions: Sequence[str], steps: Iterator[Step]) -> AnalysisResult:
    first = list(islice(steps, 1))  # a streamed header is known once the first step has been read
    analyzer = _analyzer(header, access, instructions)
    for step in chain(first, steps):
        analyzer.feed(step)
    return analyzer.result()


def _analyzer(trace: Trace, access: Access, instructions: Sequence[str]) -> Analyzer:
    muted = set(project_config(access.project).muted)
    folder = Path(trace.cwd)
    if folder.is_absolute() and access.permits(folder) and sources.is_folder(trace.cwd, access):
        instructions = [*standing_instructions(folder, _last_written(trace), access.permits), *instructions]
        muted.update(project_config(folder).muted)
    return Analyzer(trace, instructions, muted)


def _last_written(trace: Trace) -> float:
    with suppress(OSError, ValueError):
        return Path(trace.source).stat().st_mtime
    return math.inf
