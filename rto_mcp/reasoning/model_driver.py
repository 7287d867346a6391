"""Let a model drive a search: it proposes and rates, while the caller's verifier, if there is one, checks answers."""

import time
from collections.abc import Callable
from typing import TypeVar

import anyio

from rto_mcp.core.errors import BudgetError, InputError, RtoError
from rto_mcp.core.spending import Caps
from rto_mcp.llm.base import Model, Reply, Request
from rto_mcp.llm.budget import Budget, Metered
from rto_mcp.llm.structured import UnusableReply
from rto_mcp.reasoning import questions
from rto_mcp.reasoning.replies import read_chain, read_judgement, read_proposals
from rto_mcp.reasoning.search import Search, Stop
from rto_mcp.reasoning.tree import Candidate, CheckReport, SearchTask
from rto_mcp.reasoning.verifier import Verifier, verify

T = TypeVar("T")
OnRound = Callable[[], None]

MAX_FAILED_ROUNDS = 2


class ModelDriver:
    """`caps` cover the whole search, escalation included. Each one that is set replaces the mode's own."""

    def __init__(
        self,
        search: Search,
        model: Model,
        verifier: Verifier | None = None,
        caps: Caps | None = None,
    ) -> None:
        self._search, self._verifier, self._caps = search, verifier, caps or Caps()
        if 0 in self._caps.model_dump().values():
            raise InputError("a search's caps must be greater than 0")
        self._budget = Budget(max_dollars=self._caps.max_dollars)
        self._model = Metered(model, self._budget)
        self._started = time.monotonic()
        self._checks: dict[str, CheckReport] = {}
        self._checking = anyio.Lock()
        self._capped = False
        self._error: RtoError | None = None

    async def run(self, on_round: OnRound | None = None) -> None:
        """Search to the end. Raises `ModelError` only if the model failed before there was any answer."""
        search = self._search
        stop: Stop = "stopped"
        try:
            reason = await self._run_mode(on_round)
            while reason != "model_failed" and not self._callers_cap(reason) and search.escalate():
                reason = await self._run_mode(on_round)
            stop = reason
        finally:
            self._count()
            if self._budget.unreported_tokens:
                search.warn(f"The search took {self._budget.spent.describe()}")
            search.end(stop)
        if stop == "model_failed" and search.best is None and self._error:
            raise self._error

    async def _run_mode(self, on_round: OnRound | None) -> Stop:
        search = self._search
        self._allow_mode()
        failed_rounds, last = 0, self._has_one_round()
        while tasks := search.ask(last=last and not search.has_sound_answer):
            before = self._spent()
            proposed = await self._round(tasks)
            self._count()
            if on_round:
                on_round()
            if self._capped:
                return self._nearest_cap()
            failed_rounds = 0 if proposed else failed_rounds + 1
            # The client has already retried an outage. An unreadable reply is worth one more try.
            if failed_rounds >= (MAX_FAILED_ROUNDS if isinstance(self._error, UnusableReply) else 1):
                return "model_failed"
            last = any(share + 2 * (share - before[cap]) >= 1 for cap, share in self._spent().items())
        return "settled"

    async def _round(self, tasks: list[SearchTask]) -> bool:
        """Whether any task got a reply. What has arrived is told to the search even if the round is cut short."""
        found: dict[int, list[Candidate]] = {}

        async def expand(task: SearchTask) -> None:
            if (candidates := await self._propose(task)) is not None:
                found[task.parent] = candidates
                for candidate in candidates:
                    group.start_soon(self._judge, task, candidate)

        try:
            with anyio.move_on_after(self._budget.seconds_left) as deadline:
                async with anyio.create_task_group() as group:
                    for task in tasks:
                        group.start_soon(expand, task)
            self._capped |= deadline.cancelled_caught
        finally:
            candidates = [candidate for task in tasks for candidate in found.get(task.parent, [])]
            self._search.tell(candidates, unanswered=[task for task in tasks if task.parent not in found])
        return bool(found)

    async def _propose(self, task: SearchTask) -> list[Candidate] | None:
        """None when there is no usable reply."""
        search, request = self._search, questions.to_propose(self._search, task)
        read = (lambda reply: [read_chain(reply)]) if task.action == "finish" else read_proposals
        if (candidates := await self._ask(request, read)) is None:
            return None
        # A reply that only says the last step again has nothing to add. Among others, a move may well be repeated.
        if [candidate.key for candidate in candidates] == [Candidate(steps=[search.tree.nodes[task.parent].step]).key]:
            return []
        distinct: dict[object, Candidate] = {}
        for candidate in candidates:
            candidate.parent = task.parent
            if search.limits.method != "cot":
                candidate.rating = None
            distinct.setdefault(candidate.key, candidate)
        return list(distinct.values())[: task.count]

    async def _judge(self, task: SearchTask, candidate: Candidate) -> None:
        if candidate.answer and self._verifier:
            candidate.check = await self._check(self._verifier, candidate.answer)
        is_decided = candidate.check and (candidate.check.settles or not candidate.check.passed)
        if not is_decided and candidate.rating is None and not self._search.tree.has_judged(candidate):
            candidate.rating = await self._ask(questions.to_rate(self._search, task, candidate), read_judgement)

    async def _check(self, verifier: Verifier, answer: str) -> CheckReport | None:
        """One answer at a time and each only once, since a verifier may write files or cost money."""
        async with self._checking:
            if answer not in self._checks:
                try:
                    self._checks[answer] = await verify(verifier, answer)
                except Exception as error:
                    self._search.warn(f"The verifier gave no verdict ({type(error).__name__}: {error})")
        return self._checks.get(answer)

    async def _ask(self, request: Request, read: Callable[[Reply], T]) -> T | None:
        """None when there is no usable reply, which the search then goes without."""
        try:
            return read(await self._model.complete(request))
        except BudgetError as error:
            self._capped = True
            self._search.warn(f"Stopped early: {error}")
        except RtoError as error:
            self._error = error
            self._search.warn(f"A call was left out: {error}")
        return None

    def _allow_mode(self) -> None:
        """Each mode that is reached brings its own allowance."""
        budget, limits, caps = self._budget, self._search.limits, self._caps
        budget.max_calls = caps.max_calls or budget.calls + limits.calls
        budget.max_tokens = caps.max_tokens or budget.tokens + limits.tokens
        budget.max_seconds = caps.max_seconds or round(time.monotonic() - self._started) + limits.seconds
        self._capped = False

    def _has_one_round(self) -> bool:
        """Whether proposing and rating steps once would leave no call for an answer."""
        return (self._budget.max_calls or 0) - self._budget.calls <= 1 + self._search.limits.children

    def _spent(self) -> dict[Stop, float]:
        """The share of each cap that is used."""
        budget = self._budget
        return {
            "calls": budget.calls / (budget.max_calls or 1),
            "tokens": budget.tokens / (budget.max_tokens or 1),
            "time": 1 - (budget.seconds_left or 0) / (budget.max_seconds or 1),
        }

    def _nearest_cap(self) -> Stop:
        """Calls and time run out exactly; tokens do as soon as another call would not fit."""
        spent = self._spent()
        return "time" if spent["time"] >= 1 else "calls" if spent["calls"] >= 1 else "tokens"

    def _callers_cap(self, stop: Stop) -> bool:
        caps = self._caps
        return bool({"calls": caps.max_calls, "tokens": caps.max_tokens, "time": caps.max_seconds}.get(stop))

    def _count(self) -> None:
        search = self._search
        search.calls, search.tokens = self._budget.calls, self._budget.tokens
        search.seconds = time.monotonic() - self._started
