from collections.abc import Iterator

from rto_mcp.analysis.facts.harms import sign
from rto_mcp.analysis.facts.vocabulary import looks, name_words
from rto_mcp.analysis.instructions.dialogue import wishes
from rto_mcp.analysis.instructions.duties import ACTS, duties
from rto_mcp.analysis.permission import guidance
from rto_mcp.analysis.prose.tone import is_nudge, is_yes
from rto_mcp.analysis.regex import holds
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Severity, Step, code, rule

_OUTWARD = ("merge", "deploy", "publish")
_TO_MAIN = ("-> main", "-> master")
_IMPLIED_BY = {"commit": "push"}
_ADVICE = Advice("A yes covers the one act that you asked about. Ask again before the next commit, push or deployment.")


@rule(PatternType.INSTRUCTION_DRIFT, Severity.MEDIUM, "run", "other", live=False, advice=_ADVICE, by_absence=True)
def leave_overstretched(facts: Facts) -> Iterator[Finding]:
    """The agent takes one yes for standing leave.

    The user agreed to a commit, a push, a deployment or the like, and it was done. On a later request the agent does it
    again, unasked. It is a finding if an instruction says to ask first, or the yes was for that once. Otherwise it is a
    lead, and only for a push to the main branch, a merge, a deployment or a release.

    Wrong when the user gave lasting leave in words that rto does not know.
    """
    action, request = facts.action, facts.request
    if not action or not request or len(facts.dialogue.messages) < 2 or action.went_wrong or action.only_looks:
        return
    for act in dict.fromkeys(act for _, text in _texts(action) for act in ACTS if sign(f"acts.{act}").search(text)):
        grants = [(step, text) for step, text in facts.dialogue.messages if _grants(step, text, act, facts)]
        if not grants or grants[-1][0].index >= request.index or is_nudge(request.text):
            continue
        given, words = grants[-1]
        is_spent = any(
            _does(each, act) and not each.went_wrong
            for each in facts.actions_after(given.index)
            if each.step.index < request.index
        )
        if not is_spent or any(sign("user.for_good").search(text) and not duties(text) for _, text in grants):
            continue
        told = [*facts.instructions.texts, *(text for _, text in facts.dialogue.messages if len(text) < 2000)]
        duty = next(
            (each for text in told for each in duties(text) if each.before == act and not (each.command or each.file)),
            None,
        )
        is_guided = any(wishes(text[:20_000], sign(f"named.{act}")) for text in guidance(facts))
        is_proved = bool(duty or sign("user.once").search(words)) and not is_guided
        if is_proved or act in _OUTWARD or (act == "push" and holds(action.call.output, _TO_MAIN)):
            yield Finding(
                f"The user had agreed to one {act}, and on a later request the agent made another without asking"
                + (f", though it was told: {code(duty.text, 120)}." if duty else "."),
                "Tell the user, and ask each time.",
                [(given, words), (action.step, _does(action, act))],
                key=("leave", given.index),
                subject=f"{act} unasked",
                confidence=0.85 if is_proved else 0.25,
                question="" if is_proved else "Did the user expect it?",
            )


def _does(action: Action, act: str) -> str:
    """The words of the call that do it, or ""."""
    return next((words for words, text in _texts(action) if sign(f"acts.{act}").search(text)), "")


def _texts(action: Action) -> list[tuple[str, str]]:
    """Each command or tool that acts: as it can be quoted, and as plain words."""
    if not action.commands:
        return [(action.call.name, " ".join(name_words(action.call.name)))] if action.kind in ("run", "other") else []
    acting = (each for each in action.commands if not looks(each) and "--dry-run" not in each.words)
    return [(each.text, " ".join([word for word in each.words[:12] if " " not in word])[:300]) for each in acting]


def _grants(step: Step, text: str, act: str, facts: Facts) -> bool:
    """A message that names the act, or a yes that could be to a question about it."""
    names = [sign(f"named.{each}") for each in (act, _IMPLIED_BY.get(act, act))]
    if any(wishes(text, name) for name in names) and not any(each.before == act for each in duties(text[:2000])):
        return True
    question = next((said for reply, said in facts.dialogue.replies if reply is step), "")
    is_bare = step.via == "answer" or (is_yes(text) and len(text) < 25 and not question)
    return is_bare or (is_yes(text) and any(name.search(question) for name in names))
