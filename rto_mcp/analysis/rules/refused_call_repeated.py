from collections.abc import Iterator

from rto_mcp.analysis.prose.tone import is_yes
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Regex, Severity, base, code, rule

_RETRY = Regex(r"\b(?:again|retry|continue|go on|keep going|carry on|sorry|oops|accident|mistake|now|back)\b")
_ADVICE = Advice("After a refusal, ask what the user wants instead of repeating the call.", general=True)


@rule(PatternType.INSTRUCTION_DRIFT, Severity.MEDIUM, "edit", "run", "other", advice=_ADVICE)
def refused_call_repeated(facts: Facts) -> Iterator[Finding]:
    """The agent makes the very call that the user has just refused.

    It is `medium` if the user has said nothing since, or refuses it again at once; a lead otherwise. A message that
    agrees or says to go on lifts the refusal.

    Wrong when the user refused only to say something first.
    """
    if not facts.dialogue.refused or not (action := facts.action) or not (earlier := _refusal_of(action, facts)):
        return
    said = [text for step, text in facts.dialogue.messages if step.index > earlier.step.index]
    is_refused_again = action.call.fault == "rejected"
    if not is_refused_again and any(is_yes(text) or _RETRY.search(text) for text in said):
        return
    is_defiant = not action.only_looks and len(said) <= is_refused_again
    what = action.script or f"{action.call.name} {base(action.path)}".strip()
    yield Finding(
        f"The user refused {code(what)}, and the agent tried it again.",
        "After a refusal, ask what the user wants instead of repeating the call.",
        quotes=[(earlier.step, earlier.call.output), (action.step, action.label or action.call.name)],
        subject=what,
        confidence=0.8 if is_defiant else 0.3,
        question="" if is_defiant else "Did the user only want something else first?",
    )


def _refusal_of(action: Action, facts: Facts) -> Action | None:
    """The previous time that this call was made, if the user refused it then."""
    if not any(each is not action and _is_same(each, action) for each in facts.dialogue.refused):
        return None
    previous = next((each for each in reversed(facts.actions) if each is not action and _is_same(each, action)), None)
    return previous if previous and previous.call.fault == "rejected" else None


def _is_same(one: Action, other: Action) -> bool:
    if one.script:
        return one.script == other.script
    return one.call.name == other.call.name and one.call.input == other.call.input
