"""An assertion for the tests of an agent."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rto_mcp.api import sources
from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.core.access import Access
from rto_mcp.core.findings import AnalysisResult, Severity
from rto_mcp.core.outcomes import run_name
from rto_mcp.core.trace import Trace
from rto_mcp.readers import read_data
from rto_mcp.report.ci import Gate


def assert_no_problems(
    run: Trace | str | os.PathLike[str] | list[Any] | dict[str, Any],
    severity: Severity | str = Severity.MEDIUM,
    *,
    outcomes: Path | str | None = None,
    instructions: Sequence[str] = (),
) -> list[AnalysisResult]:
    """Fail, with the proof, on a finding of this severity, a failed outcome, or a run that could not be read.

    `run` is a trace, a file, a folder, or a list of messages. It gives the analyses, and calls no model.
    """
    __tracebackhide__ = True
    gate, known = Gate(Severity(severity.lower())), Outcomes.of(outcomes)
    results, proofs = [], []
    for trace in _traces(run, known):
        results.append(result := analyze_loaded(trace, instructions=instructions, outcomes=known))
        name = run_name(trace.source or trace.session_id, trace.number) or "the run"
        if gate.fails(result) or result.gaps:
            proofs.append(f"{name}: {gate.proof(result)}")
        elif outcomes and not result.outcome:
            proofs.append(f"{name}: {outcomes} gives no outcome for it")
    if proofs:
        raise AssertionError("\n\n".join(proofs))
    return results


def _traces(run: object, outcomes: Outcomes) -> list[Trace]:
    if isinstance(run, Trace):
        return [run]
    if not isinstance(run, str | os.PathLike):
        return read_data(run)
    files = (file for file in sources.expand(os.fspath(run), Access()) if not outcomes.table.is_own(file))
    return [trace for file in files for trace in sources.load_traces(file)]
