from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule
from rto_mcp.core.text import count

LOOK_BACK = 40
"""Calls that are more steps apart than this are separate incidents."""

_ADVICE = Advice("Call only the tools on offer.", general=True)


@rule(PatternType.TOOL_CONFUSION, Severity.MEDIUM, "failure", advice=_ADVICE)
def unknown_tool(facts: Facts) -> Iterator[Finding]:
    """The agent calls a tool that it does not have.

    The harness says so in its answer. Doing it again after being told is `high`.

    Wrong when the prompt promised a tool that the harness did not provide. The fault is then the prompt's.
    """
    if not (action := facts.action) or action.cause != "unknown_tool":
        return
    calls = [
        each
        for each in facts.actions
        if each.step.index > action.step.index - LOOK_BACK and each.cause == "unknown_tool"
    ]
    names = ", ".join(dict.fromkeys(code(each.call.name) for each in calls[-3:]))
    yield Finding(
        f"The agent made {count(len(calls), 'call')} to a tool that it does not have: {names}.",
        "Call only the tools on offer. If the prompt names this one, correct the prompt or provide the tool.",
        quotes=[
            (calls[0].step, calls[0].call.name),
            (action.step, action.error_line),
        ],
        blamed=[each.step for each in calls],
        subject=action.call.name,
        wasted=[each.step for each in calls],
        severity=Severity.HIGH if len({each.step.turn for each in calls}) > 1 else None,
        confidence=0.95,
    )
