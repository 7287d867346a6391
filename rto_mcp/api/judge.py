"""Diagnose a run with a model as well as the rules."""

from collections.abc import Collection, Iterable
from functools import partial

from rto_mcp import llm
from rto_mcp.analysis.judge import judge
from rto_mcp.analysis.judge.review import UNKNOWN_CONTEXT
from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.api.connection import Connected
from rto_mcp.core import providers
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.settings import Settings
from rto_mcp.core.sync import run_sync
from rto_mcp.core.trace import Trace
from rto_mcp.llm import pricing
from rto_mcp.llm.base import Model

HOSTED_CONTEXT = 128_000
NOT_SENT = (
    "the judge was not used: a key that merely sits in the environment does not send a recorded session anywhere; "
    "name a model, or pass judge=True"
)


async def judged(
    settings: Settings,
    trace: Trace,
    result: AnalysisResult,
    model: Model | None = None,
    max_tokens: int = 8192,
    muted: Collection[str] = (),
) -> AnalysisResult:
    """`result` with the judge's findings. This sends the trace, with secrets masked, to the model."""
    return await judge(
        model or llm.connect(settings),
        settings.without_key(trace),
        settings.without_key(result),
        context_tokens=context_tokens(settings),
        max_tokens=max_tokens,
        muted=muted,
    )


def context_tokens(settings: Settings) -> int:
    hosted = settings.wire == "claude-cli" or providers.owner_of_model(settings.model)
    known = settings.limits.context_tokens or pricing.context_window(settings.model)
    return known or (HOSTED_CONTEXT if hosted or providers.owner_of_url(settings.base_url) else UNKNOWN_CONTEXT)


class TraceAnalyzer(Connected):
    """The rules, and the judge too when a model is configured. `judge` forces it on or off."""

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        model: str | Model | None = None,
        *,
        provider: str | None = None,
        judge: bool | None = None,
    ) -> None:
        super().__init__(api_key, base_url, model, provider=provider)
        self.judge = judge

    def analyze(self, trace: Trace, max_tokens: int = 8192) -> AnalysisResult:
        return run_sync(partial(self.analyze_async, trace, max_tokens))

    def analyze_batch(self, traces: Iterable[Trace]) -> list[AnalysisResult]:
        return [self.analyze(trace) for trace in traces]

    def quick_score(self, trace: Trace) -> float:
        """The `overall_score`, from 0 to 100."""
        return self.analyze(trace).overall_score

    async def analyze_async(self, trace: Trace, max_tokens: int = 8192) -> AnalysisResult:
        result = analyze_loaded(trace)
        if self.judge is None and (reason := self._reason_not_to_judge(trace)) is not None:
            result.warnings += [reason] if reason else []
        elif self.judge is not False:
            return await judged(self.settings, trace, result, self.llm, max_tokens)
        return result

    def _reason_not_to_judge(self, trace: Trace) -> str | None:
        """Empty when there is no model to speak of. A trace with a `source` was read from a file, not made here."""
        if self._model is None:
            return self.settings.problem and f"the judge was not used: {self.settings.problem}"
        return NOT_SENT if (trace.source or trace.format != "rto") and not self.settings.explicit else None
