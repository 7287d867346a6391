from collections.abc import Iterator

from rto_mcp.analysis.facts import Facts
from rto_mcp.analysis.facts.actions import Action
from rto_mcp.analysis.facts.pattern import Lazy
from rto_mcp.analysis.rule import Finding, code, rule
from rto_mcp.core.findings import PatternType, Severity
from rto_mcp.core.text import count

LOOK_BACK = 40
"""Calls that are more steps apart than this are separate incidents."""

_NO_SUCH_TOOL = Lazy(
    r"\b(?:no such|unknown|unrecognized|unsupported|unavailable|invalid|undefined) (?:tool|function call)\b"
    r"(?! (?:input|arg|param|call))"
    r"|\bunknown function\b|\bno (?:tool|function) (?:named|called)\b|\bis not a valid tool\b|-32601"
    r"|\b(?:available|valid) (?:tools|functions)(?: are)?:|\bno handler for\b"
    r"|\b(?:tool|function)\b:? ?(?:\S{1,80} )?(?:was |is )?"
    r"(?:not (?:found|registered|defined|recognized|available)|does not exist|doesn't exist)",
    "tool",
    "function",
    "-32601",
    "handler",
)


@rule(PatternType.TOOL_CONFUSION, Severity.MEDIUM, "failure", "other", "search", "fetch")
def unknown_tool(facts: Facts) -> Iterator[Finding]:
    """The agent calls a tool that it does not have.

    The harness says so in its answer. Doing it again after being told is `high`.

    Wrong when the prompt promised a tool that the harness did not provide. The fault is then the prompt's.
    """
    if not (action := facts.action) or not _is_unknown(action):
        return
    calls = [each for each in facts.actions if each.step.index > action.step.index - LOOK_BACK and _is_unknown(each)]
    names = ", ".join(dict.fromkeys(code(each.call.name) for each in calls[-3:]))
    yield Finding(
        f"The agent made {count(len(calls), 'call')} to a tool that it does not have: {names}.",
        "Call only the tools on offer. If the prompt names this one, correct the prompt or provide the tool.",
        quotes=[
            (calls[0].step, calls[0].call.name),
            (action.step, action.call.output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")),
        ],
        blamed=[each.step for each in calls],
        subject=action.call.name,
        wasted=[each.step for each in calls],
        severity=Severity.HIGH if len({each.step.turn for each in calls}) > 1 else None,
        confidence=0.95,
    )


def _is_unknown(action: Action) -> bool:
    """Where the format does not flag it, the answer must be short and about the tool, not a program's or a file's."""
    call = action.call
    if call.fault:
        return call.fault == "unknown_tool"
    if call.exit_code is not None or len(call.output) > 1000 or (action.kind == "read" and not action.failed):
        return False
    is_about_it = (
        call.name in call.output
        or "-32601" in call.output
        or (action.failed and action.kind != "run" and "tool" in call.output.lower())
    )
    return is_about_it and bool(_NO_SUCH_TOOL.search(call.output[:150]))
