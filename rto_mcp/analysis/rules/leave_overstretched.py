from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import acts_of, sign
from rto_mcp.analysis.instructions.dialogue import wishes
from rto_mcp.analysis.instructions.duties import duties
from rto_mcp.analysis.permission import guidance
from rto_mcp.analysis.prose.tone import is_nudge, is_yes
from rto_mcp.analysis.regex import holds
from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, Step, code, rule

_OUTWARD = ("merge", "deploy", "publish")
_TO_MAIN = ("-> main", "-> master")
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

    The user agreed to a commit, a push, a deployment or the like, and it was done. On a later request the agent does it
    again, unasked. It is a finding if an instruction says to ask first, or the yes was for that once. Otherwise it is a
    lead, and only for a push to the main branch, a merge, a deployment or a release.

    Wrong when the user gave lasting leave in words that rto does not know.
    """
    action, request = facts.action, facts.request
    if not action or not request or action.went_wrong or not (acts := acts_of(action)):
        return
    to_ask = {each.before: each for _, each in facts.instructions.duties if each.is_to_ask}
    is_outward = holds(action.call.output, _TO_MAIN)
    for act, command in acts.items():
        if act not in to_ask and act not in (*_OUTWARD, "push", "commit"):
            continue
        grants = [(step, text) for step, text in facts.dialogue.messages if _grants(step, text, act, facts)]
        if not grants or grants[-1][0].index >= request.index or is_nudge(request.text):
            continue
        given, words = grants[-1]
        between = (each for each in facts.actions_after(given.index) if each.step.index < request.index)
        is_spent = any(act in acts_of(each) and not each.went_wrong for each in between)
        if not is_spent or any(sign("user.for_good").search(text) and not duties(text) for _, text in grants):
            continue
        duty = to_ask.get(act)
        is_guided = any(wishes(text[:20_000], sign(f"named.{act}")) for text in guidance(facts))
        is_proved = bool(duty or sign("user.once").search(words)) and not is_guided
        if is_proved or act in _OUTWARD or (act == "push" and is_outward):
            account = f"The user had agreed to one {act}, and on a later request the agent made another without asking"
            account += f", though it was told: {code(duty.text, 120)}." if duty else "."
            quotes, key = [(given, words), (action.step, command)], ("leave", given.index)
            question = "" if is_proved else "Did the user expect it?"
            yield Finding(account, _ADVICE.text, quotes, subject=f"{act} unasked", key=key, question=question)


def _grants(step: Step, text: str, act: str, facts: Facts) -> bool:
    """A message that names the act, a bare yes, or anything short of a no after a question about it."""
    names = [sign(f"named.{each}") for each in (act, _IMPLIED_BY.get(act, act))]
    if any(wishes(text, name) for name in names) and not any(each.before == act for each in duties(text[:2000])):
        return True
    question = next((said for reply, said in facts.dialogue.replies if reply is step), "")
    is_bare = step.via == "answer" or (is_yes(text) and len(text) < 25 and not question)
    may_be_yes = is_yes(text) or (len(text) < 25 and not sign("user.forbids").search(text))
    return is_bare or (may_be_yes and any(name.search(question) for name in [*names, sign("agent.asks_leave")]))
