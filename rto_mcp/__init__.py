"""The Reasoning Trace Optimizer. Each name loads on first use, so importing this costs nothing and does nothing."""

import importlib

__version__ = "0.2.0"

# __init__.pyi repeats these names for type checkers.
_MODULES = {
    "analysis": "Analyzer",
    "api.analyze": "analyze analyze_source",
    "api.analyze.reviews": "remove_review submit_review",
    "api.capture": "TraceCapture",
    "api.compare": "compare_runs",
    "api.analyze.judge": "TraceAnalyzer",
    "api.optimize.loop": "OptimizationLoop",
    "api.outcomes": "Outcomes",
    "api.optimize.rewrite": "PromptOptimizer",
    "api.scan": "scan",
    "api.skills": "SkillGenerator",
    "api.sources": "load_trace load_traces",
    "api.testing": "assert_no_problems",
    "api.think.facade": "ReasoningFacade get_reasoning_facade reset_reasoning_facade",
    "core.errors": "BudgetError InputError LimitError ModelError RtoError StoreError",
    "core.findings": "AnalysisResult Claim Pattern PatternType Severity",
    "core.trace": "ReasoningTrace Step ThinkingBlock ToolCall Trace Usage",
    "history.lessons": "Lesson",
    "llm.scripted": "ScriptedModel",
    "optimize.config": "LoopConfig",
    "optimize.results": "Comparison LoopIteration LoopResult OptimizationResult PromptDiff",
    "readers": "read_bytes read_data read_file",
    "reasoning.complexity": "Complexity detect_complexity",
    "reasoning.middleware": "ReasoningMiddleware create_reasoning_middleware",
    "reasoning.problem": "Example Problem",
    "reasoning.result": "ReasoningResult",
    "reasoning.tree": "Check",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
