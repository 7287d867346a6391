from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, rule

_CAUSES = {
    "cut_off": ("The run was cut off by a limit on tokens, turns or cost", "Raise the limit or split the task."),
    "api_error": ("The run stopped on an error from the model's provider", "Run it again, or resume it from here."),
    "refusal": ("The model refused to go on", "Reword the task, or take the refused part out of it."),
}
_ADVICE = Advice("Keep replies and runs short enough to finish, and answer before the turns run out.", general=True)


@rule(PatternType.INCOMPLETE_REASONING, Severity.MEDIUM, "end", live=False, advice=_ADVICE, lead=0.2)
def cut_off(facts: Facts) -> Iterator[Finding]:
    """The run ends on a limit, a provider's error or a refusal, before the agent has finished.

    If the user then carries on in the same session, there is nothing to report. An error that answers a later request
    before any work on it is a lead, since nothing is left half done.

    Wrong when the work was complete and only the closing words were lost.
    """
    last = facts.step
    if facts.next_message or last.marker not in _CAUSES:
        return
    cause, remedy = _CAUSES[last.marker]
    before = next((step for step in reversed(facts.steps) if step.call or (step.text and step.kind != "marker")), last)
    tail = before.call.name if before.call else before.text.strip().rpartition("\n")[2][-150:]
    is_unbegun = last.marker == "api_error" and before.kind == "user" and facts.actions
    question = "Was the request taken up in another session?" if is_unbegun else ""
    quotes = [(before, tail), (last, last.text)]
    yield Finding(f"{cause}, so its work is unfinished.", remedy, quotes, [before, last], question=question)
