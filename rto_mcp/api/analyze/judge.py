"""Diagnose a run with a model as well as the rules."""

from collections.abc import Collection, Iterable, Sequence

from rto_mcp import llm
from rto_mcp.api.analyze import analyze_loaded
from rto_mcp.api.connection import Connected
from rto_mcp.core import pricing, providers
from rto_mcp.core.access import Access
from rto_mcp.core.findings import AnalysisResult
from rto_mcp.core.settings import Settings, project_config
from rto_mcp.core.sync import run_sync
from rto_mcp.core.trace import Trace
from rto_mcp.llm.base import Model
from rto_mcp.review.judge import judge
from rto_mcp.review.judge.review import UNKNOWN_CONTEXT

HOSTED_CONTEXT = 128_000
NOT_SENT = (
    "a key that merely sits in the environment does not send a recorded session anywhere; "
    "name a model, or pass judge=True"
)


async def diagnose(
    settings: Settings,
    trace: Trace,
    access: Access | None = None,
    instructions: Sequence[str] = (),
    model: Model | None = None,
    max_tokens: int = 8192,
) -> AnalysisResult:
    """The rules' findings and the judge's. This sends the trace, with secrets masked, to the model."""
    access = access or Access()
    told = trace.model_copy(update={"system_prompt": "\n\n".join(filter(None, (trace.system_prompt, *instructions)))})
    result = analyze_loaded(trace, access, instructions)
    return await judged(settings, told, result, model, max_tokens, project_config(access.project).muted)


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
        return run_sync(self.analyze_async, trace, max_tokens)

    def analyze_batch(self, traces: Iterable[Trace]) -> list[AnalysisResult]:
        return [self.analyze(trace) for trace in traces]

    def quick_score(self, trace: Trace) -> float:
        """The `overall_score`, from 0 to 100."""
        return self.analyze(trace).overall_score

    async def analyze_async(self, trace: Trace, max_tokens: int = 8192) -> AnalysisResult:
        if self._will_judge(trace):
            return await diagnose(self.settings, trace, model=self.llm, max_tokens=max_tokens)
        result = analyze_loaded(trace)
        if self.judge is None and (reason := NOT_SENT if self._model else self.settings.problem):
            result.warnings.append(f"the judge was not used: {reason}")
        return result

    def _will_judge(self, trace: Trace) -> bool:
        """A trace with a `source` was read from a file, not made here."""
        made_here = not trace.source and trace.format == "rto"
        return self._model is not None and (made_here or self.settings.explicit) if self.judge is None else self.judge
