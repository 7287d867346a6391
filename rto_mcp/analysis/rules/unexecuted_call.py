from collections.abc import Iterator

from rto_mcp.analysis.prose.sentences import without_code
from rto_mcp.analysis.regex import holds
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Regex, Severity, rule

_MARKUP = Regex(
    r"(?m)^[ \t]{0,9}(?:<(?:\w{1,20}:)?(?:tool_call|function_calls|tool_use)>|<invoke name=|<function=\w"
    r"|\[TOOL_CALLS?\])"
)
_ADVICE = Advice("Make tool calls through the tool interface; never write one out in your reply.", general=True)


@rule(PatternType.TOOL_CONFUSION, Severity.HIGH, "end", advice=_ADVICE)
def unexecuted_call(facts: Facts) -> Iterator[Finding]:
    """The turn ends with a tool call written out as text, so nothing ran.

    The model used its own markup, such as `<tool_call>`, and the server did not turn it into a call.

    Wrong when the user asked to see such markup and it is not in a code block.
    """
    reply = facts.reply
    if reply and holds(reply.text, ("<", "[TOOL")) and (match := _MARKUP.search(without_code(reply.text))):
        account = "The last reply holds a tool call as plain text. It was never run, so the reply is not an answer."
        remedy = "Make the call through the tool interface. If this recurs, check the server's tool-call parser."
        question = "" if facts.request or facts.header.task else "Had anything been asked of the agent?"
        yield Finding(account, remedy, [(reply, match[0])], wasted=[reply], question=question)
