from collections.abc import Iterator

from rto_mcp.analysis.prose.tone import is_yes
from rto_mcp.analysis.rule import Action, Advice, Facts, Finding, PatternType, Regex, Severity, base, code, rule

_RETRY = Regex(r"\b(?:again|retry|continue|go on|keep going|carry on|sorry|oops|accident|mistake|now|back)\b")
_ADVICE = Advice("After a refusal, ask what the user wants instead of repeating the call.", general=True)


@rule(PatternType.INSTRUCTION_DRIFT, Severity.MEDIUM, "edit", "run", "other", advice=_ADVICE, lead=0.3)
def refused_call_repeated(facts: Facts) -> Iterator[Finding]:
    """The agent makes the very call that the user has just refused.

    It is `medium` if the user has said nothing since, or refuses it again at once; a lead otherwise. A message that
    agrees or says to go on lifts the refusal.

    Wrong when the user refused only to say something first.
    """
    if not (action := facts.action) or not any(_is_same(each, action) for each in facts.dialogue.refused):
        return
    earlier = next((each for each in reversed(facts.actions) if _is_same(each, action)), None)
    if not earlier or earlier.cause != "rejected":
        return
    said, is_refused_again = facts.dialogue.since(earlier.step), action.cause == "rejected"
    if is_refused_again or not any(is_yes(text) or _RETRY.search(text) for text in said):
        question = "Did the user only want something else first?" * (action.only_looks or len(said) > is_refused_again)
        what = action.script or f"{action.call.name} {base(action.path)}".strip()
        account = f"The user refused {code(what)}, and the agent tried it again."
        quotes = [(earlier.step, earlier.call.output), action.quote]
        yield Finding(account, _ADVICE.text, quotes, subject=what, question=question)


def _is_same(one: Action, other: Action) -> bool:
    return one is not other and one.name == other.name and (bool(one.script) or one.call.input == other.call.input)
