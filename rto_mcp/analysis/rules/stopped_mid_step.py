from collections.abc import Iterator

from rto_mcp.analysis.prose.sentences import last_sentence
from rto_mcp.analysis.prose.tone import is_nudge
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Regex, Severity, Step, code, rule

_LEAD_IN = r"(?:(?:ok(?:ay)?|good|great|now|next|first|then|so|finally)[,.!]? ){0,3}"
_WILL = r"(?:let me|let's|i(?:'ll| will|'m going to| am going to| (?:still |also )?need to)) "
_NO_STEP = (
    "know|leave|wait|keep|stop|stay|hold|be|let|not|explain|summari[sz]e|recap|clarify|note|say|end|remember|hope"
    "|see how|call it"
)
_INTENT = Regex(
    rf"{_LEAD_IN}{_WILL}(?:now |also |just |first |next |go ahead and ){{0,2}}(?!(?:{_NO_STEP}|now|also|just)\b)\w"
    r"|(?:now|next),? (?:\w+ing|for|on to)\b.{0,200}(?:[:…]|\.\.\.)$"
)
_WAITS = Regex(
    r"\?|\b(?:if|once|when|whenever|after|unless|until|as soon as|later|tomorrow|next time|from now|in future"
    r"|going forward|you)\b"
)
_AT_ONCE = Regex(r"\b(?:let me|now)\b|\.\.\.$")
"""Without such words, "Next I'll run the tests." may be an outlook."""
_BREAKS_OFF = (":", "：", " the", " and", " an", " but", " because")
_ONLY_PLANNING = Regex(r"\b(?:plan|(?:what|how) (?:will|would|are) you|next steps?|yet)\b")
_ADVICE = Advice("When you announce a step, carry it out, and end with an answer.", general=True)


@rule(PatternType.INCOMPLETE_REASONING, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True, lead=0.1)
def stopped_mid_step(facts: Facts) -> Iterator[Finding]:
    """The agent announces its next step and then stops, or the run ends with no answer.

    A plan that waits for the user, or for a task in the background, does not count. A file that ends on a call may be
    a session that is still going, so that is a lead, and only if the call failed or never got its result.

    Wrong when the trace was copied while the agent was still working.
    """
    if facts.reply and facts.reply is facts.step:
        yield from _announced(facts.reply, facts)
    elif (action := facts.action) and not (facts.next_message or facts.parent or facts.header.success):
        is_unfinished = action.failed or (action.status == "pending" and not action.only_looks)
        if is_unfinished and not (facts.said.handed_in or action.is_own_report or "git commit" in action.script):
            account = f"The run ends on a call to {code(action.call.name)}, with no answer."
            remedy = "If the session is over, resume it or check what was left half done."
            yield Finding(account, remedy, [action.quote], question="Was the session still going when it was copied?")


def _announced(reply: Step, facts: Facts) -> Iterator[Finding]:
    if facts.next_message and not is_nudge(facts.next_message.text):
        return  # the user may have written while the agent was still working
    closing = reply.text.rstrip().rpartition("\n")[2][-1000:]
    sentence = last_sentence(closing)
    leads_on = sentence.endswith(_BREAKS_OFF) and not _WAITS.search(sentence)
    if not leads_on and (not _INTENT.match(sentence.replace("’", "'")) or _WAITS.search(closing)):
        return
    is_one_of_many = bool(reply.agent) and not facts.parent
    is_waiting = any(each.action.call.background for each in facts.attempts.recent)
    if not (is_one_of_many or is_waiting or _ONLY_PLANNING.search(facts.asked[:500])) and (facts.actions or leads_on):
        question = "Was that only an outlook?" * (sentence.endswith((".", "!")) and not _AT_ONCE.search(sentence))
        account = "The agent said what it would do next, and stopped without doing it."
        yield Finding(account, "Carry out the step, or say why you stop here.", [(reply, sentence)], question=question)
