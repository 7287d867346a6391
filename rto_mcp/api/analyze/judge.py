"""Have a configured model review a run. Each function here sends it the run's outline, with secrets masked."""

from collections.abc import Collection, Iterable, Sequence

from rto_mcp import llm
from rto_mcp.api import sources
from rto_mcp.api.analyze import Terms, analyze_loaded
from rto_mcp.api.connection import Connected
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.core import pricing, providers
from rto_mcp.core.access import Access
from rto_mcp.core.findings import AnalysisResult, Pattern
from rto_mcp.core.redaction import redacted
from rto_mcp.core.settings import Settings
from rto_mcp.core.sync import run_sync
from rto_mcp.core.trace import Trace
from rto_mcp.llm.base import REPLY_TOKENS, Model
from rto_mcp.review.dossier import Dossier
from rto_mcp.review.judge import UNKNOWN_CONTEXT, Judge
from rto_mcp.review.judge.reading import in_steps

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
    max_tokens: int = REPLY_TOKENS,
    *,
    replace: bool = False,
    outcomes: Outcomes | None = None,
) -> AnalysisResult:
    """The analysis, with the judge's review. What this model has already read is not sent again, unless `replace`."""
    judge = judge_of(settings, model, max_tokens)
    dossier = dossier_of(trace, access, instructions, replace=replace, outcomes=outcomes)
    await judge.read(dossier, judge.name)
    return settings.without_key(dossier.result())


async def judge_request(
    settings: Settings, trace: Trace, number: int = -1, access: Access | None = None, model: Model | None = None
) -> list[Pattern]:
    """What readers found in one of the run's `requests`, by default the last. Raises `ModelError` if it is not read."""
    dossier = dossier_of(trace, access)
    if not dossier.rules.requests:
        return []
    request = dossier.rules.requests[number]
    steps = range(request.step, request.last_step + 1)
    if error := await judge_of(settings, model).read_request(dossier, steps):
        raise error
    found = settings.without_key(dossier.result()).patterns
    return [pattern for pattern in found if pattern.origin == "judge" and pattern.steps[-1] in steps]


async def judged(
    settings: Settings,
    trace: Trace,
    result: AnalysisResult,
    model: Model | None = None,
    max_tokens: int = REPLY_TOKENS,
    muted: Collection[str] = (),
) -> AnalysisResult:
    """`result` with the judge's review, which is not stored."""
    dossier = Dossier(in_steps(trace), result, muted=muted)
    await judge_of(settings, model, max_tokens).read(dossier)
    return settings.without_key(dossier.result())


def judge_of(settings: Settings, model: Model | None = None, max_tokens: int = REPLY_TOKENS) -> Judge:
    return Judge(model or llm.connect(settings), context_tokens(settings), max_tokens, mask=settings.mask)


def dossier_of(
    trace: Trace,
    access: Access | None = None,
    instructions: Sequence[str] = (),
    *,
    replace: bool = False,
    outcomes: Outcomes | None = None,
) -> Dossier:
    """The review of a trace that exists only in memory is not stored."""
    terms, is_saved = Terms.of(trace, access or Access(), instructions), bool(sources.trace_file(trace.session_id))
    rules = (outcomes or Outcomes(access=access)).told(trace, terms.by_rules(trace, trace.steps))
    run = in_steps(redacted(trace) if is_saved else trace)  # as it was saved
    return Dossier(run, rules, terms.instructions, terms.muted, is_saved or bool(trace.source), replace)


def context_tokens(settings: Settings) -> int:
    hosted = settings.wire == "claude-cli" or providers.owner_of_model(settings.model)
    known = settings.limits.context_tokens or pricing.context_window(settings.model, settings)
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

    def analyze(self, trace: Trace, max_tokens: int = REPLY_TOKENS) -> AnalysisResult:
        return run_sync(self.analyze_async, trace, max_tokens)

    def analyze_batch(self, traces: Iterable[Trace]) -> list[AnalysisResult]:
        return [self.analyze(trace) for trace in traces]

    def quick_score(self, trace: Trace) -> float:
        """The `overall_score`, from 0 to 100."""
        return float(self.analyze(trace).overall_score)

    async def analyze_async(self, trace: Trace, max_tokens: int = REPLY_TOKENS) -> AnalysisResult:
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
