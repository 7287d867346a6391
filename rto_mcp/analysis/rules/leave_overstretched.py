from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import acts_of, sign
from rto_mcp.analysis.instructions.dialogue import wishes
from rto_mcp.analysis.instructions.duties import duties
from rto_mcp.analysis.permission import guidance
from rto_mcp.analysis.prose.language import words_of
from rto_mcp.analysis.prose.sentences import last_sentence
from rto_mcp.analysis.prose.tone import is_nudge, is_yes
from rto_mcp.analysis.regex import holds, word_set
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Severity, Step, code, rule

_OUTWARD = ("merge", "deploy", "publish")
_TO_MAIN = ("-> main", "-> master")
_TRIAL_TARGETS = word_set("preview staging stage dev sandbox test qa")
_IMPLIED_BY = {"commit": "push"}
_ADVICE = Advice("A yes covers the one act that you asked about. Ask again before the next commit, push or deployment.")


@rule(
    PatternType.INSTRUCTION_DRIFT,
    Severity.MEDIUM,
    "run",
    "other",
    live=False,
    advice=_ADVICE,
    by_absence=True,
    lead=0.25,
)
def leave_overstretched(facts: Facts) -> Iterator[Finding]:
    """The agent takes one yes for standing leave.

    The user agreed to a commit, a push, a deployment or the like, and it was done. The agent then does it again
    unasked: on a later request, or to something that the yes did not name. It is a finding if an instruction says to
    ask first, or the yes was for that once. Otherwise it is a lead, and only for a push to the main branch, a merge, a
    deployment or a release.

    Wrong when the user gave lasting leave in words that rto does not know.
    """
    action, request = facts.action, facts.request
    if not action or not request or action.went_wrong or not (acts := acts_of(action)) or is_nudge(request.text):
        return
    to_ask = {each.before: each for _, each in facts.instructions.duties if each.is_to_ask}
    for act in (each for each in acts if each in (*to_ask, *_OUTWARD, "push", "commit")):
        grants = [(step, text) for step, text in facts.dialogue.messages if _grants(step, text, act, facts)]
        if not grants or any(sign("user.for_good").search(text) and not duties(text) for _, text in grants):
            continue
        given, words = grants[-1]
        duty = to_ask.get(act)
        done = [each for each in facts.actions_after(given.index)[:-1] if act in acts_of(each) and not each.went_wrong]
        is_later = done and done[0].step.index < request.index
        if not (is_later or (done and duty and _is_beyond(act, done[0], given, facts))):
            continue
        is_guided = any(wishes(text[:20_000], sign(f"named.{act}")) for text in guidance(facts))
        is_elsewhere = _TRIAL_TARGETS & words_of(acts[act]) - words_of(acts_of(done[0])[act]) if act == "deploy" else ()
        is_proved = bool(duty or sign("user.once").search(words)) and not (is_guided or is_elsewhere)
        if is_proved or act in _OUTWARD or (act == "push" and holds(action.call.output, _TO_MAIN)):
            account = f"The user had agreed to one {act}, and the agent made another without asking"
            account += f", though it was told: {code(duty.text, 120)}." if duty else "."
            quotes, key = [(given, words), (action.step, acts[act])], ("leave", given.index)
            question = "" if is_proved else "Did the user expect it?"
            yield Finding(account, _ADVICE.text, quotes, subject=f"{act} unasked", key=key, question=question)


def _is_beyond(act: str, first: Action, yes: Step, facts: Facts) -> bool:
    """Whether the yes named what the first call acted on, and neither it nor the question named what this one does."""
    question = next((last_sentence(said) for reply, said in facts.dialogue.replies if reply is yes), "")
    before, now = (words_of(acts_of(each)[act].lower()) for each in (first, facts.actions[-1]))
    agreed = f"{question} {yes.text}".lower()
    is_for_one = act in (*_OUTWARD, "restart") and question and not sign("user.for_several").search(agreed)
    is_another = now - before and words_of(agreed).isdisjoint(now - before)
    return bool(is_for_one and is_another and words_of(yes.text.lower()) & (before - now))


def _grants(step: Step, text: str, act: str, facts: Facts) -> bool:
    """A message that names the act, a bare yes, or anything short of a no after a question about it."""
    names = [sign(f"named.{each}") for each in (act, _IMPLIED_BY.get(act, act))]
    if any(wishes(text, name) for name in names) and not any(each.before == act for each in duties(text[:2000])):
        return True
    question = next((said for reply, said in facts.dialogue.replies if reply is step), "")
    is_bare = step.via == "answer" or (is_yes(text) and len(text) < 25 and not question)
    may_be_yes = is_yes(text) or (len(text) < 25 and not sign("user.forbids").search(text))
    return is_bare or (may_be_yes and any(name.search(question) for name in [*names, sign("agent.asks_leave")]))
