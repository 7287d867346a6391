import re
from collections.abc import Iterator

from rto_mcp.analysis.facts.vocabulary import name_words
from rto_mcp.analysis.prose.splitting import sentences
from rto_mcp.analysis.prose.tone import is_nudge
from rto_mcp.analysis.regex import word_set
from rto_mcp.analysis.rule import Advice, Attempt, Facts, Finding, PatternType, Regex, Severity, Step, code, rule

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
_BREAKS_OFF = (":", "：", " the", " and", " an", " but", " because")
_ONLY_PLANNING = Regex(r"\b(?:plan|(?:what|how) (?:will|would|are) you|next steps?|yet)\b")
_ENDINGS = word_set("finish submit final answer done complete completion transfer exit terminate stop respond")
_ADVICE = Advice("When you announce a step, carry it out, and end with an answer.", general=True)


@rule(PatternType.INCOMPLETE_REASONING, Severity.MEDIUM, "end", advice=_ADVICE, by_absence=True)
def stopped_mid_step(facts: Facts) -> Iterator[Finding]:
    """The agent announces its next step and then stops, or the run ends with no answer.

    A plan that waits for the user, or for a task in the background, does not count. A file that ends on a call may be
    a session that is still going, so that is only a hint, unless the call never got its result.

    Wrong when the trace was copied while the agent was still working.
    """
    if facts.reply and facts.reply is facts.step:
        yield from _announced(facts.reply, facts)
    elif facts.attempts.latest and not (facts.next_message or facts.parent or facts.header.success):
        yield from _unanswered(facts.attempts.latest, facts)


def _announced(reply: Step, facts: Facts) -> Iterator[Finding]:
    if facts.next_message and not is_nudge(facts.next_message.text):
        return  # the user may have written while the agent was still working
    closing = reply.text.rstrip().rpartition("\n")[2][-1000:]
    sentence = ["", *sentences(closing)][-1]
    leads_on = sentence.endswith(_BREAKS_OFF) and not _WAITS.search(sentence)
    if not leads_on and (not _INTENT.match(sentence.replace("’", "'")) or _WAITS.search(closing)):
        return
    is_one_of_many = bool(reply.agent) and not facts.parent
    is_waiting = any(each.action.call.background for each in facts.attempts.recent)
    is_a_plan = facts.request is not None and bool(_ONLY_PLANNING.search(facts.request.text[:500]))
    if not (is_one_of_many or is_waiting or is_a_plan) and (facts.actions or leads_on):
        yield Finding(
            "The agent said what it would do next, and stopped without doing it.",
            "Carry out the step, or say why the work stops here.",
            quotes=[(reply, sentence)],
            severity=None if _is_immediate(sentence) else Severity.LOW,
            confidence=0.8,
        )


def _is_immediate(sentence: str) -> bool:
    """ "Next I'll run the tests." may be an outlook. "Now let me run the tests:" is not."""
    is_unfinished = not sentence.endswith((".", "!")) or sentence.endswith("...")
    return is_unfinished or (bool(re.search(r"(?i)\b(?:let me|now)\b", sentence)) and "pass" not in sentence)


def _unanswered(attempt: Attempt, facts: Facts) -> Iterator[Finding]:
    action, call = attempt.action, attempt.action.call
    if action.refused or action.kind == "ask" or _ENDINGS.intersection(name_words(call.name)) or action.is_own_report:
        return
    # Tools that archive sessions copy them during a commit, and a subagent can work for a long time.
    may_be_live = (
        action.kind in ("delegate", "wait")
        or (action.kind == "run" and attempt.only_looks)
        or "git commit" in action.script
        or bool(action.step.agent)  # one of a team, whose answer may be given elsewhere
    )
    is_dangling = call.success is None and not call.output
    yield Finding(
        f"The run ends {'in the middle of' if is_dangling else 'after'} a call to {code(call.name)}, with no answer.",
        "If the session is over, resume it or check what was left half done.",
        quotes=[(action.step, action.label or call.name)],
        severity=None if is_dangling and not may_be_live else Severity.LOW,
        confidence=0.6,
    )
