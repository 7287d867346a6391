from collections.abc import Iterator

from rto_mcp.analysis.rule import Advice, Facts, Finding, PatternType, Severity, rule

TIMES = 3
SHORTEST = 60
_ADVICE = Advice("When you come back to the same thought, take a different step or ask for help.", general=True)


@rule(PatternType.CIRCULAR_REASONING, Severity.MEDIUM, "thinking", "text", advice=_ADVICE, by_absence=True)
def repeated_thought(facts: Facts) -> Iterator[Finding]:
    """The agent thinks or says the same thing, word for word, three times in one turn.

    It fires only if the calls in between brought nothing new, so a stock phrase before each item of a batch, or while
    waiting, does not count.

    Wrong when the text is a fixed form that the agent is required to repeat.
    """
    step = facts.step
    if len(step.text) < SHORTEST or facts.dialogue.utterances.count(step.text) < TIMES:
        return
    start = facts.request.index if facts.request else -1
    copies = [
        each
        for each in facts.steps
        if each.index > start and (each.text, each.kind, each.agent) == (step.text, step.kind, step.agent)
    ]
    if len(copies) < TIMES:
        return
    if len({each.text for each in facts.steps if each.index > copies[0].index and each.agent != step.agent}) > 1:
        return  # other agents have brought something new
    between = facts.attempts.since(copies[0])
    if any(each.pauses or each.is_pending for each in between) or len({each.outcome for each in between}) > 1:
        return
    if any(each.action.edits or not (each.failed or each.only_looks) for each in between):
        return
    yield Finding(
        f"The same {'thought' if step.kind == 'thinking' else 'message'} came {len(copies)} times, with nothing new "
        "in between.",
        "Say what is known and what is missing, then take a different step or ask for help.",
        quotes=[(copies[0], step.text), (step, step.text)],
        blamed=[*copies[1:], *(each.step for each in between)],
        wasted=copies[1:],
        confidence=0.8,
    )
