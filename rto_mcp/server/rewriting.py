"""`optimize_prompt` with the caller as the rewriter: the brief that it gets, and the vetting of its candidate."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rto_mcp.api import sources
from rto_mcp.api.optimize import files as optimize_files
from rto_mcp.api.optimize.agent import Subject
from rto_mcp.api.optimize.recorded import Sessions
from rto_mcp.api.optimize.replay import stage_of
from rto_mcp.core.access import Access
from rto_mcp.core.errors import InputError
from rto_mcp.core.outcomes import run_name
from rto_mcp.core.redaction import redact, redacted
from rto_mcp.core.statistics import FEWEST_PAIRS
from rto_mcp.core.text import count, shorten
from rto_mcp.optimize.config import LoopConfig
from rto_mcp.optimize.results import OptimizationResult
from rto_mcp.optimize.rewriter import Rewrite
from rto_mcp.optimize.suite import Case, grouped, split
from rto_mcp.optimize.vetting import Bounds
from rto_mcp.server.pages import PAGE_BYTES, fitted, part
from rto_mcp.server.replies import compact

SUMMARY_BYTES = 2200
SHORT_PROMPT = 400
"""An unchanged prompt is sent back only up to this length."""

_UNTESTED = {"status": "done", "verdict": "untested"}
_NOTHING = "Nothing to suggest: no run here failed or has a finding. A review, with analyze_trace, may find one."
_ADVICE = "Nothing was run: these edits are the advice of what recurs."
_WRITE = "Nothing was run. Answer the brief, and call again with the same arguments and your answer as `candidate`."


@dataclass
class Rewriting:
    """`subject` is set if a candidate may be replayed."""

    prompt: str
    source: str
    outcomes: str
    access: Access
    subject: Subject | None = None

    @cached_property
    def sessions(self) -> Sessions:
        if not sources.is_several(self.source, self.access) and sources.large_session(self.source, self.access):
            return Sessions([], ["This session is too large for a brief, so only its findings' advice is given."])
        return Sessions.read([self.source], self.access, [self.outcomes] if self.outcomes else [])

    @cached_property
    def original(self) -> str:
        return self.prompt or (self.sessions.placing(None).original if self.source else "")

    @cached_property
    def cases(self) -> list[Case]:
        if self.subject is None or not (self.source and self.sessions.runs):
            return []
        return stage_of(self.sessions, self.sessions.placing(self.prompt or None), self.subject, LoopConfig()).cases

    @cached_property
    def held_out(self) -> set[str]:
        """The sessions that the brief keeps back for a replay. Too few for a verdict are not worth keeping back."""
        proof = split([*self.cases]).proof if len(grouped(self.cases)) >= FEWEST_PAIRS else []
        return {case.unit[0] for case in proof}

    def brief(self, cursor: str, limit: int) -> dict[str, Any]:
        """With the findings' own advice as edits, for a caller that writes none. `limit` is in bytes."""
        shown = Sessions([run for run in self.sessions.runs if run.session not in self.held_out])
        names = [run_name(run.trace.source, run.trace.number) for run in shown.runs] if self.held_out else [self.source]
        edits = redacted(optimize_files.edits_from(names, self.original, self.access))
        changes = [{"add": shorten(diff.optimized, 200), "finding": shorten(diff.reason, 160)} for diff in edits.diffs]
        data = _UNTESTED | fitted({"edits": changes}, SUMMARY_BYTES)
        if changes or len(self.original.encode()) <= SHORT_PROMPT:
            data |= part("optimized_prompt", edits.optimized_prompt, cursor)
        if cursor:
            return data
        brief = self._brief_within(shown, limit - PAGE_BYTES)
        kept = f" It will be tested on {count(len(self.held_out), 'session')} that the brief keeps back." * bool(
            self.held_out
        )
        notes = {"warnings": self.sessions.notes} if self.sessions.notes else {}
        said = {"brief": brief, "next": _WRITE + kept} if brief else {"next": _ADVICE if changes else _NOTHING}
        return data | notes | said

    def vetted(self, candidate: str) -> OptimizationResult:
        rewrite = self.sessions.rewrite(self.original) if self.source else None
        result = (rewrite or Rewrite(self.prompt, [], Bounds.of(self.prompt))).read_candidate(candidate)
        if result.rejected:
            raise InputError(f"the candidate is rejected: {redact(result.rejected)}. Mend it, and send it again")
        return result

    def _brief_within(self, shown: Sessions, limit: int) -> str:
        """A prompt that the caller sent, or one that would crowd out the runs, is named and not repeated."""
        is_long = len(self.original.encode()) > limit // 2
        where = "(The run's system prompt, which analyze_trace shows with steps=system.)" if is_long else None
        prompt_as = "(The prompt that you sent.)" if self.prompt else where
        room = limit * 4 // 5 - len(prompt_as or self.original) - 1500
        while (rewrite := shown.rewrite(self.original, room)).runs:
            brief = rewrite.brief(prompt_as=prompt_as)
            if len(compact(brief).encode()) <= limit or room < 500:
                return brief
            room = room * 2 // 3
        return ""


def diffs(result: OptimizationResult) -> dict[str, Any]:
    shown = [
        {"remove": diff.original, "add": diff.optimized, "finding": shorten(diff.finding, 160)}
        for diff in redacted(result).diffs
    ]
    return fitted({"edits": shown}, SUMMARY_BYTES)


def untested(result: OptimizationResult, cursor: str) -> dict[str, Any]:
    how = "To test it, a model must be named for the server, and a task, a suite or a source with findings given."
    said = {"next": f"It passed the vetting, and nothing was run. {how}"}
    return _UNTESTED | said | diffs(result) | part("optimized_prompt", redact(result.optimized_prompt), cursor)
