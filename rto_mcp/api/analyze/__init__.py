"""Diagnose a run with the rules and its stored review, under the instructions and settings of its project."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from rto_mcp.analysis import Analyzer
from rto_mcp.analysis.facts import Action
from rto_mcp.api import sources
from rto_mcp.api.analyze.rules import config_warnings
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.core.access import Access
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.project import standing_instructions
from rto_mcp.core.settings import project_config
from rto_mcp.core.trace import Step, Trace
from rto_mcp.review.keeping import Lookup

T = TypeVar("T")

DEMO = Path(__file__).with_name("demo.jsonl")
OPENING_STEPS = 50
"""A streamed run's header is known once these have been read."""


@dataclass(frozen=True)
class Terms:
    """What a run is held to."""

    instructions: Sequence[str]
    muted: frozenset[str]
    warnings: Sequence[str] = ()
    """About the project's settings, and instructions that were left out."""

    @classmethod
    def of(cls, trace: Trace, access: Access, instructions: Sequence[str] = (), muted: Collection[str] = ()) -> "Terms":
        configs = [project_config(access.project)]
        folder = Path(trace.cwd)
        unread: list[str] = []
        if folder.is_absolute() and access.permits(folder) and sources.is_folder(trace.cwd, access):
            standing = standing_instructions(folder, _last_written(trace), access.permits, trace.format, unread.append)
            instructions = [*standing, *instructions]
            configs.append(project_config(folder))
        warnings = dict.fromkeys(warning for config in configs for warning in config_warnings(config))
        return cls(instructions, frozenset(muted).union(*(config.muted for config in configs)), [*warnings, *unread])

    def by_rules(
        self, header: Trace, steps: Iterable[Step], *also: Callable[[Step], None], actions: list[Action] | None = None
    ) -> AnalysisResult:
        """The analysis with no review. Each of `also` is given each step on the way."""
        analyzer = Analyzer(header, self.instructions, self.muted, actions=actions)
        for step in steps:
            analyzer.feed(step)
            for add in also:
                add(step)
        result = analyzer.result()
        result.warnings += self.warnings
        return result


def analyze_source(
    source: str, access: Access | None = None, instructions: Sequence[str] = (), outcomes: Outcomes | None = None
) -> list[AnalysisResult]:
    """One result for each run in a file, `-`, a session or trace id, or `latest`."""
    access = access or Access()
    outcomes = outcomes or Outcomes(access=access)
    return each_run(source, access, partial(analyze_steps, access=access, instructions=instructions, outcomes=outcomes))


def analyze_loaded(
    trace: Trace,
    access: Access | None = None,
    instructions: Sequence[str] = (),
    actions: list[Action] | None = None,
    outcomes: Outcomes | None = None,
) -> AnalysisResult:
    """With the project's instructions and muted rules, and any stored review. Only `outcomes` finds a sibling."""
    return analyze_steps(trace, trace.steps, access or Access(), instructions, actions=actions, outcomes=outcomes)


def analyze(trace: Trace, instructions: Sequence[str] = (), muted: Collection[str] = ()) -> AnalysisResult:
    """What `rto analyze` says of a trace. `instructions` and `muted` add to those of its project."""
    return analyze_steps(trace, trace.steps, Access(), instructions, muted, outcomes=Outcomes())


def each_run(source: str, access: Access, consume: Callable[[Trace, Iterable[Step]], T]) -> list[T]:
    """What `consume` makes of each run's header and steps. For a very large file that was rewound, it starts again."""
    if not (follower := sources.large_session(source, access)):
        return [consume(trace, trace.steps) for trace in sources.load_traces(source, access)]
    made: list[T] = []

    def stream(steps: Iterator[Step]) -> T:
        opening = list(islice(steps, OPENING_STEPS))
        follower.trace.number = len(made) + 1 if made else 0
        return consume(follower.trace, chain(opening, steps))

    for each in sources.streamed(follower, stream):
        made.append(each)
    return made


def analyze_steps(
    header: Trace,
    steps: Iterable[Step],
    access: Access,
    instructions: Sequence[str],
    muted: Collection[str] = (),
    actions: list[Action] | None = None,
    outcomes: Outcomes | None = None,
) -> AnalysisResult:
    terms, lookup = Terms.of(header, access, instructions, muted), Lookup(header)
    result = lookup.applied_to(terms.by_rules(header, steps, lookup.add, actions=actions), terms.muted)
    return (outcomes or Outcomes()).told(header, result, compare=outcomes is not None and steps is header.steps)


def _last_written(trace: Trace) -> float:
    with suppress(OSError, ValueError):
        return Path(trace.source).stat().st_mtime
    return math.inf
