"""The library's way in: give it a problem, and a model searches for the answer."""

import threading
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from pydantic import ValidationError

from rto_mcp.api.connection import Connected
from rto_mcp.core.errors import InputError
from rto_mcp.core.spending import Caps
from rto_mcp.core.store import first_problem
from rto_mcp.core.sync import run_sync
from rto_mcp.llm.base import Model
from rto_mcp.reasoning import wording
from rto_mcp.reasoning.model_driver import ModelDriver
from rto_mcp.reasoning.modes import Method, mode_named
from rto_mcp.reasoning.options import ReasoningOptions
from rto_mcp.reasoning.problem import Problem
from rto_mcp.reasoning.result import ReasoningResult
from rto_mcp.reasoning.routing import choose_mode
from rto_mcp.reasoning.search import Search
from rto_mcp.reasoning.state import ReasoningUsage
from rto_mcp.reasoning.verifier import Verifier

Given = Problem | str | Mapping[str, Any]
Options = ReasoningOptions | Mapping[str, Any]


class ReasoningFacade:
    """`model` is a name or a `Model`. What is not given comes from the settings, when the first problem is solved."""

    format_result = staticmethod(wording.format_result)

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        model: str | Model | None = None,
        *,
        provider: str | None = None,
    ) -> None:
        self._connection = (api_key, base_url, model, provider)
        self._model = cache(lambda: Connected(api_key, base_url, model, provider=provider).llm)
        self._usage = ReasoningUsage()
        self._counting = threading.Lock()

    def solve(
        self, problem: Given, mode: str | Options | None = None, auto_escalate: bool = False, **options: Any
    ) -> ReasoningResult:
        """Wait for `solve_async`, which describes the options."""
        return run_sync(partial(self.solve_async, problem, mode, auto_escalate, **options))

    async def solve_async(
        self,
        problem: Given,
        mode: str | Options | None = None,
        auto_escalate: bool = False,
        *,
        options: Options | None = None,
        verifier: Verifier | None = None,
        method: Method | None = None,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        max_seconds: float | None = None,
        on_progress: Callable[[ReasoningResult], None] | None = None,
    ) -> ReasoningResult:
        """Search in `mode`, or in the one that the problem calls for.

        `ReasoningOptions`, or a dict of them, may stand in the place of `mode`; other arguments outrank them.
        `method` picks beam (`tot`) or Monte Carlo (`mcts`) search whatever the mode. A cap covers the whole search,
        which then returns its best so far. `on_progress` gets that after each round. Raises `ModelError` if the
        model failed before there was any answer.
        """
        problem = Problem.of(problem)
        if not isinstance(mode, str | None):
            mode, options = None, mode
        given = ReasoningOptions.of(options)
        mode = mode or given.mode
        try:
            search = Search(
                problem=problem,
                modes=[mode_named(mode) if mode else choose_mode(problem)],
                method=method or given.method,
                auto_escalate=auto_escalate or given.auto_escalate,
                driver="model",
            )
            max_tokens = given.token_budget if max_tokens is None else max_tokens
            caps = Caps(max_calls=max_calls, max_tokens=max_tokens, max_seconds=max_seconds)
        except ValidationError as error:
            raise InputError(first_problem(error)) from error
        driver = ModelDriver(search, self._model(), verifier, caps)
        try:
            await driver.run(on_progress and (lambda: on_progress(ReasoningResult.of(search))))
        finally:
            result = ReasoningResult.of(search)
            with self._counting:
                self._usage.add(result)
        return result

    def get_usage(self) -> ReasoningUsage:
        return self._usage.model_copy()

    def reset_usage(self) -> None:
        self._usage = ReasoningUsage()


_shared: ReasoningFacade | None = None


def get_reasoning_facade(
    api_key: str | None = None,
    base_url: str | None = None,
    model: str | Model | None = None,
    *,
    provider: str | None = None,
) -> ReasoningFacade:
    """The shared instance. Naming another key, address or model replaces it."""
    global _shared
    connection = (api_key, base_url, model, provider)
    if _shared is None or (any(connection) and connection != _shared._connection):
        _shared = ReasoningFacade(api_key, base_url, model, provider=provider)
    return _shared


def reset_reasoning_facade() -> None:
    global _shared
    _shared = None
