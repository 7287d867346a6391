import re
from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Regex, Severity, rule
from rto_mcp.core.trace import strings

_GIVEN = Regex(
    r"\b([a-z]{3,20})(?: number| name| id)?(?: is|[:,]| =)? [`\"']?(?=\S{0,80}(?:[\d@_]|[.-]\w))[\w#]\S{1,99}"
)
_ASKS = r"(?i)\b(?:(?:what(?:'s| is)|provide|(?:tell|give) me) your {0}|(?:which|what) {0} (?:should|do|would))\b.*\?"
_FOR_A_REASON = Regex(r"\b(?:confirm|verify|correct|valid|another|different|couldn't|unable|not found)\b|\n2[.)] ")
_ADVICE = Advice("Look for the {subject} in the user's earlier messages before you ask for it.", "answer")


@rule(PatternType.CONTEXT_DEGRADATION, Severity.LOW, "ask", "end", advice=_ADVICE, lead=0.2)
def asked_again(facts: Facts) -> Iterator[Finding]:
    """The agent asks for something, such as "your order number", to which the user has already given a value.

    Wrong when the agent needs a second thing of the same name, or only wants it confirmed.
    """
    step = facts.step if facts.action and facts.action.kind == "ask" else facts.reply
    text = "" if not step else "\n".join(strings(step.call.input))[:2000] if step.call else step.text[-700:]
    if not step or "?" not in text or _FOR_A_REASON.search(text) or not re.search(_ASKS.format("[a-z]+"), text):
        return
    for told, message in facts.dialogue.messages:
        for given in _GIVEN.finditer(message) if len(message) < 3000 else ():
            noun = given[1].lower()
            if noun in text.lower() and (asking := re.search(_ASKS.format(noun), text)):
                account = f"The agent asked for the {noun}, which the user gave at step {told.index}."
                remedy, quotes = _ADVICE.text.format(subject=noun), [(told, given[0]), (step, asking[0])]
                yield Finding(account, remedy, quotes, subject=noun, question="Did it need another one?")
