from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, code, rule
from rto_mcp.analysis.rules._shared import loop, replies
from rto_mcp.core.text import count

_ADVICE = Advice("Call only the tools on offer.", general=True)


@rule(PatternType.TOOL_CONFUSION, Severity.HIGH, "failure", advice=_ADVICE, lead=0.1)
def unknown_tool(facts: Facts) -> Iterator[Finding]:
    """The agent keeps calling tools that it does not have.

    The harness says so in its answer. One slip is a lead. It is a finding if the agent tries again after being told.

    Wrong when the prompt promised a tool that the harness did not provide. The fault is then the prompt's.
    """
    if (last := facts.attempts.latest) and last.action.cause == "unknown_tool":
        calls = [each for each in facts.attempts.recent if each.action.cause == "unknown_tool"]
        names = ", ".join(dict.fromkeys(code(each.action.call.name) for each in calls[-3:]))
        account = f"The agent made {count(len(calls), 'call')} to a tool that it does not have: {names}."
        remedy = "Call only the tools on offer. If the prompt names this one, correct the prompt or provide the tool."
        question = "" if replies(calls) > 1 else "Did the task suffer for want of it?"
        yield loop(calls, 0, account, remedy, last.action.call.name, question)
