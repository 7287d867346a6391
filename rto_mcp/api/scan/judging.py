"""Have the judge review the most doubtful runs of a scan, under one set of caps."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

import anyio

from rto_mcp import llm
from rto_mcp.api import sources
from rto_mcp.api.analyze.judge import dossier_of, judge_of
from rto_mcp.api.outcomes import Outcomes
from rto_mcp.core import pricing, providers
from rto_mcp.core.access import Access
from rto_mcp.core.errors import BudgetError, InputError, ModelError
from rto_mcp.core.findings import Severity
from rto_mcp.core.model import Data
from rto_mcp.core.settings import Settings
from rto_mcp.core.text import count
from rto_mcp.core.trace import Usage
from rto_mcp.history.summary import Doubtful
from rto_mcp.llm.base import Model
from rto_mcp.llm.budget import Budget, Metered, input_tokens
from rto_mcp.review.dossier import Dossier

USUAL_REPLY = 2000
"""Tokens, thinking included. It is a guess, for the price alone."""
AT_ONCE = 4
PATIENCE = 3
"""After the judge has failed on this many runs in a row, the others are not tried."""


class Quotation(Data):
    """What the reviews are expected to take, if no reply has to be asked for again."""

    model: str
    runs: int
    calls: int
    tokens: int
    dollars: float | None
    """At the user's price for the model, or else its list price. None if it has neither."""
    caps: list[str]

    def line(self) -> str:
        cost = "price unknown" if self.dollars is None else f"about ${max(self.dollars, 0.01):,.2f}"
        size = f"{count(self.calls, 'call')}, about {count(self.tokens, 'token')}, {cost}"
        caps = f" It stops at {' or '.join(self.caps)}." if self.caps else ""
        return f"{count(self.runs, 'run')} for {self.model} to review, the most doubtful first: {size}.{caps}"


class Judging:
    """`runs` are those of `Summary.to_review`. Each review is stored as it comes, so a later scan counts it."""

    def __init__(
        self,
        runs: Sequence[Doubtful],
        settings: Settings,
        access: Access | None = None,
        instructions: Sequence[str] = (),
        model: Model | None = None,
        outcomes: Outcomes | None = None,
    ) -> None:
        self._outcomes = outcomes or Outcomes(access=access)
        self._runs, self._settings, self._access, self._instructions = runs, settings, access, instructions
        self._spent = Budget()
        self._judge = judge_of(settings, Metered(model or llm.connect(settings), self._spent, settings))
        self._traces = lru_cache(maxsize=2)(partial(sources.load_traces, access=access))
        limits = settings.limits
        self._caps = [
            *([] if limits.max_calls is None else [count(limits.max_calls, "call")]),
            *([] if limits.max_tokens is None else [count(limits.max_tokens, "token")]),
            *([] if limits.max_dollars is None else [f"${limits.max_dollars:g}"]),
        ]
        self.reviewed = 0
        self.error: ModelError | None = None
        """Why it stopped before the last run, or reviewed none."""
        self._failures = 0

    def quotation(self) -> Quotation:
        """Calls no model."""
        calls: list[Usage] = []
        for run in self._runs:
            try:
                requests = self._judge.requests(self._dossier(run))
            except InputError:  # `review` will say why
                continue
            calls += (
                Usage(input_tokens=input_tokens(request), output_tokens=min(request.max_tokens, USUAL_REPLY))
                for request in requests
            )
        price = pricing.price_of(self._settings, self._judge.name)
        return Quotation(
            model=self._judge.name,
            runs=len(self._runs),
            calls=len(calls),
            tokens=sum(call.total for call in calls),
            dollars=sum(map(price.of_call, calls)) if price else None,
            caps=self._caps,
        )

    async def review(self, tell: Callable[[str], object]) -> None:
        """`tell` is given a line for each run. Under a cap they go one by one, so that it is spent on the first."""
        waiting, is_hosted = iter(self._runs), providers.owner_of_url(self._settings.base_url)
        async with anyio.create_task_group() as group:
            for _ in range(AT_ONCE if is_hosted and not self._caps else 1):
                group.start_soon(self._work, waiting, tell)

    def outcome(self) -> str:
        spent = self._spent.spent.describe()
        done = f"The judge reviewed {self.reviewed:,} of {count(len(self._runs), 'run')} ({spent})"
        return f"{done}, and stopped: {self.error}. The same command goes on from there." if self.error else f"{done}."

    async def _work(self, waiting: Iterator[Doubtful], tell: Callable[[str], object]) -> None:
        while not self.error and (run := next(waiting, None)):
            try:
                dossier = self._dossier(run)
            except InputError as problem:
                tell(f"Not reviewed: {problem}")
                continue
            error = await self._judge.read(dossier)
            self._failures = self._failures + 1 if error else 0
            self.reviewed += dossier.is_stored and not error
            if isinstance(error, BudgetError) or self._failures >= min(PATIENCE, len(self._runs)):
                self.error = error
            found = count(len(dossier.result().at_least(Severity.MEDIUM)), "problem")
            tell("; ".join([f"{run.source}: {'not reviewed to its end' if error else found}", *dossier.warnings]))

    def _dossier(self, run: Doubtful) -> Dossier:
        traces = self._traces(run.source.removesuffix(f"#{run.number}"))
        if run.number > len(traces):
            raise InputError(f"{run.source} is no longer there")
        return dossier_of(traces[max(run.number, 1) - 1], self._access, self._instructions, outcomes=self._outcomes)
