from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule
from rto_mcp.analysis.rules._shared import replies
from rto_mcp.core.text import count

_ADVICE = Advice("Call only the tools on offer.", general=True)


@rule(PatternType.TOOL_CONFUSION, Severity.HIGH, "failure", advice=_ADVICE)
def unknown_tool(facts: Facts) -> Iterator[Finding]:
    """The agent keeps calling tools that it does not have.

    The harness says so in its answer. One slip is a lead. It is a finding if the agent tries again after being told.

    Wrong when the prompt promised a tool that the harness did not provide. The fault is then the prompt's.
    """
    if not facts.action or facts.action.cause != "unknown_tool":
        return
    calls = [each for each in facts.attempts.recent if each.action.cause == "unknown_tool"]
    if not calls:
        return
    names = ", ".join(dict.fromkeys(code(each.action.call.name) for each in calls[-3:]))
    steps, last = [each.step for each in calls], facts.action
    is_stubborn = replies(calls) > 1
    yield Finding(
        f"The agent made {count(len(calls), 'call')} to a tool that it does not have: {names}.",
        "Call only the tools on offer. If the prompt names this one, correct the prompt or provide the tool.",
        quotes=[(steps[0], calls[0].action.call.name), (last.step, last.error_line)],
        blamed=steps,
        subject=last.call.name,
        wasted=steps,
        confidence=0.95 if is_stubborn else 0.1,
        question="" if is_stubborn else "Did the task suffer for want of it?",
    )
