"""The names that code-buddy's reasoning module has, over the facade and the project's thinking mode."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rto_mcp.api.think import apply_command, parse_line
from rto_mcp.api.think.facade import Given, Options, ReasoningFacade
from rto_mcp.api.think.searches import new_search, solve_and_wait
from rto_mcp.core.errors import InputError
from rto_mcp.core.model import Positional
from rto_mcp.core.settings import load_settings
from rto_mcp.core.spending import Caps
from rto_mcp.llm.base import Model
from rto_mcp.reasoning import wording
from rto_mcp.reasoning.command import ThinkCommand
from rto_mcp.reasoning.modes import Mode, mode_named
from rto_mcp.reasoning.options import ReasoningOptions
from rto_mcp.reasoning.result import ReasoningResult
from rto_mcp.reasoning.state import Scope


class CoTStep(Positional):
    step: int
    """Its number, from 1."""
    thought: str


class CoTResult(Positional):
    steps: list[CoTStep]
    final_answer: str | None
    confidence: float | None
    """None when the model gave no rating that could be read."""


def _mode_in(options: Options | None, more: Mapping[str, Any]) -> str | None:
    return more.get("mode") or ReasoningOptions.of(options).mode


class _Reasoner:
    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        model: str | Model | None = None,
        *,
        provider: str | None = None,
    ) -> None:
        self.facade = ReasoningFacade(api_key, base_url, model, provider=provider)

    def chain_of_thought(self, problem: Given, options: Options | None = None, **more: Any) -> CoTResult:
        """One chain of steps. The arguments are those of `ReasoningFacade.solve`, but no other mode can be had."""
        if (mode := _mode_in(options, more)) and mode_named(mode) != "shallow":
            raise InputError(f"a chain of thought is always shallow; use TreeOfThoughtReasoner for {mode_named(mode)}")
        result = self.facade.solve(problem, options=options, **{**more, "mode": "shallow"})
        steps = [CoTStep(step=number, thought=thought) for number, thought in enumerate(result.path, 1)]
        return CoTResult(steps=steps, final_answer=result.answer, confidence=result.confidence)


class ChainOfThoughtReasoner(_Reasoner):
    solve = reason = _Reasoner.chain_of_thought


class TreeOfThoughtReasoner(_Reasoner):
    format_result = staticmethod(wording.format_result)

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        model: str | Model | None = None,
        *,
        provider: str | None = None,
        mode: str = "medium",
    ) -> None:
        super().__init__(api_key, base_url, model, provider=provider)
        self.set_mode(mode)

    def set_mode(self, mode: str) -> None:
        self.mode = mode_named(mode)

    def solve(self, problem: Given, options: Options | None = None, **more: Any) -> ReasoningResult:
        """The arguments are those of `ReasoningFacade.solve`. A mode among them outranks the reasoner's own."""
        return self.facade.solve(problem, options=options, **{**more, "mode": _mode_in(options, more) or self.mode})

    reason = solve


def handle_think(line: str = "") -> str:
    """Carry out a `/think` line, with or without that word, and return what to show. A problem needs a model."""
    command, scope = parse_line(line), Scope.of_project(Path.cwd())
    report = apply_command(command, scope)
    if not command.problem:
        return report.message
    stored = new_search(command.problem, scope)
    return wording.format_result(solve_and_wait(stored, load_settings(), None, Caps(), lambda progress: None))


def get_active_thinking_mode() -> Mode | None:
    """The mode of the project in the working folder, or None if it is off."""
    return Scope.of_project(Path.cwd()).read().mode


def set_active_thinking_mode(mode: str | None) -> None:
    """As `/think MODE` does. None or `off` clears it."""
    is_off = mode is None or mode.strip().lower() == "off"
    apply_command(
        ThinkCommand("off") if is_off else ThinkCommand("set", mode_named(mode or "")), Scope.of_project(Path.cwd())
    )
