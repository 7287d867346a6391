"""Results, help and status as text for a person."""

from rto_mcp.core.redaction import redact
from rto_mcp.core.text import count, printable, shorten
from rto_mcp.reasoning.modes import METHOD_NAMES, MODES, Mode
from rto_mcp.reasoning.result import Alternative, ReasoningResult, SearchStats
from rto_mcp.reasoning.search import Stop
from rto_mcp.reasoning.state import ThinkingState

STOPS: dict[Stop, str] = {
    "verified": "an answer passed its check",
    "settled": "nothing more promising was left to try",
    "rounds": "its rounds were used up",
    "calls": "the cap on calls was reached",
    "tokens": "the cap on tokens or cost was reached",
    "time": "the cap on time was reached",
    "model_failed": "the model failed",
    "stopped": "it was stopped",
}

USAGE = """\
/think PROBLEM        solve it in the current mode
/think MODE PROBLEM   set the mode, then solve it
/think MODE           set the mode; every prompt then gets its guidance
/think off            clear the mode
/think status         show the mode, its limits and what has been used"""


def format_result(result: ReasoningResult) -> str:
    """The answer, the path, the alternatives and the tree. Later lines of a model's text are indented."""
    confidence = "unknown" if result.confidence is None else f"{result.confidence:.0%}"
    sections = {
        "Answer": [_indented(result.answer or "(none was reached)", "    ")],
        "Steps": [_indented(step, f"{number}. ") for number, step in enumerate(result.path, 1)],
        "Alternatives": [_alternative(alternative) for alternative in result.alternatives],
        "Tree": [] if result.method == "cot" else [_indented(result.tree, "    ")],
        "Warnings": [f"- {shorten(redact(warning), 400)}" for warning in result.warnings],
    }
    modes = ", then ".join([*result.escalated_from, result.mode])
    head = [
        f"# Reasoning: {modes} ({METHOD_NAMES[result.method]})",
        f"Confidence: {confidence}, {'verified' if result.verified else 'not verified'}. "
        f"It rests on {result.confidence_basis}.\nEnded because {STOPS[result.stop]}: {_spent(result.stats)}.",
    ]
    return "\n\n".join(head + [f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines])


def help_text(state: ThinkingState) -> str:
    modes = "\n".join(f"{mode:<11} {_limits(mode)}" for mode in MODES)
    return f"{USAGE}\n\n{modes}\n\n{mode_text(state)}"


def mode_text(state: ThinkingState) -> str:
    if state.mode:
        return f"Thinking mode: {state.mode} ({_limits(state.mode)})."
    if not state.auto_detect:
        return "Thinking mode: off. Detection is off too, so no prompt gets guidance."
    return (
        "Thinking mode: off. Hard prompts are still detected and get guidance; to stop that too, run "
        "`rto think --no-auto-detect`, or call set_thinking_mode with auto_detect false."
    )


def status_text(state: ThinkingState) -> str:
    usage = state.usage
    lines = [mode_text(state)]
    if not state.mode:
        lines += ["Each problem gets the mode that its complexity calls for:"]
        lines += [f"  {mode:<11} {_limits(mode)}" for mode in MODES]
    if not state.last:
        return "\n".join([*lines, "No search has run yet."])
    return "\n".join(
        [
            *lines,
            f"Used so far: {count(usage.total_calls, 'search', 'searches')} (chain {usage.cot_calls}, beam "
            f"{usage.tot_calls}, Monte Carlo {usage.mcts_calls}), {count(usage.model_calls, 'model call')}, "
            f"{count(usage.total_tokens, 'token')}, {usage.total_time_ms / 1000:.1f} s.",
            f"The last one: {_spent(state.last)}.",
        ]
    )


def _limits(mode: Mode) -> str:
    limits = MODES[mode]
    shape = "" if limits.method == "cot" else f", {limits.children} wide and {limits.depth} deep"
    return (
        f"{METHOD_NAMES[limits.method]}{shape}; at most {count(limits.rounds, 'round')} with an assistant, "
        f"or {limits.calls} calls, {limits.tokens:,} tokens and {limits.seconds / 60:g} min with a model"
    )


def _spent(stats: SearchStats) -> str:
    by_model = f", {count(stats.calls, 'model call')}, {count(stats.tokens, 'token')}" if stats.calls else ""
    return f"{count(stats.rounds, 'round')}, {count(stats.nodes, 'node')}{by_model}, {stats.seconds:.1f} s"


def _alternative(alternative: Alternative) -> str:
    rated = "unrated" if alternative.rating is None else f"rated {alternative.rating:.0%}"
    standing = {None: rated, "valid": f"valid, {rated}"}.get(alternative.check, f"check {alternative.check}")
    return _indented(f"({standing}) {alternative.answer}", "- ")


def _indented(text: str, lead: str) -> str:
    return lead + printable(redact(text)).replace("\n", "\n" + " " * max(len(lead), 4))
